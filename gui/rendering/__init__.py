"""Markdown to Qt rich text. In the window no HTML is involved, so a reply's text can never act as markup.

`document` drives it: it parses the reply in `excerpts`, cuts their blocks into `pieces`, and has `blocks`
write each piece. `pdf` is apart from that, and prints the HTML export.
"""
