"""Where `logs` still looks for this."""

from .leaves import list_in_record

__all__ = ["list_in_record"]
