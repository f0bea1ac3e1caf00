"""The window's widgets, a folder for each area. A widget shows state and forwards what the user asks for."""
