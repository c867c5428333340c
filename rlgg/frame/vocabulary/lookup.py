from . import NAMED as NAMED
