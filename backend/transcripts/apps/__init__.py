"""Other apps' exports, one module an app. Each reads a JSON record into a `ChatBuilder`."""
