"""What is on screen and the rules for changing it. Views show these objects and forward intent.

`app.AppState` holds them all. Each folder is a topic, and imports only from those after it in this order:
replies, keywords and models, files, chats, saving, preferences.
"""
