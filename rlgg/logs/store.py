from .formats.stored import CSV_COLUMN, PARQUET_KEY, import_pyarrow, write_tidy

__all__ = ["CSV_COLUMN", "PARQUET_KEY", "import_pyarrow", "write_tidy"]
