from .explain import list_groups as list_groups
from .explain import list_runs as list_runs
