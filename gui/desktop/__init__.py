"""How the app fits into the desktop: one instance, a menu entry and a log."""
