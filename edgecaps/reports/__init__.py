"""The report files: self-contained HTML pages and, for counts, also CSV, Excel and JSON files."""
