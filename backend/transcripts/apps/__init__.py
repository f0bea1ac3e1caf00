"""Other apps' exports. Each module has `matches(record)` and `read(record, builder)`."""
