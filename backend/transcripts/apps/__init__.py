"""Other apps' exports. Each app's module has `matches(record)` and `read(record, builder)`."""
