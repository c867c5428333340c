from .json_text import stream_items as stream_items
