from ..formats.json_files import SAMPLE_KEYS as SAMPLE_KEYS
