"""Markdown as HTML, for web pages and PDFs. A formula stays as it was written."""

from html import escape

from markdown_it.token import Token

from backend.markdown.parser import parse


def to_html(markdown: str) -> str:
    parts = []
    next_numbers: list[int | None] = []  # for each open numbered list, what a browser would count next
    for token in parse(markdown):
        if token.type == "ordered_list_open":
            next_numbers.append(None)
        elif token.type == "ordered_list_close":
            next_numbers.pop()
            parts.append("</ol>")
        elif "number" in token.meta:
            number = token.meta["number"]
            parts.append(_numbered_item(number, next_numbers[-1]))
            next_numbers[-1] = number + 1
        else:
            parts.append(_html_of(token))
    return "".join(parts)


def _numbered_item(number: int, counted: int | None) -> str:
    """Opens an item, and before a list's first item (when `counted` is None) the list too.

    A number out of turn starts a new list, since Qt ignores the `value` of a single item.
    """
    if number == counted:
        return "<li>"
    closing = "" if counted is None else "</ol>"
    return f'{closing}<ol start="{number}"><li>'


def _html_of(token: Token) -> str:
    match token.type:
        case "inline":
            return "".join(map(_html_of, token.children or ()))
        case "text":
            return escape(token.content).replace("\n", "<br>")
        case "softbreak" | "hardbreak":
            indent = token.content.expandtabs(4)
            return "<br>" + "&nbsp;" * len(indent)
        case "code_inline":
            return f"<code>{escape(token.content)}</code>"
        case "formula":
            return f"<code>{escape(token.markup)}</code>"
        case "display_formula" | "verbatim":
            return f"<pre>{escape(token.content)}</pre>\n"
        case "fence" | "code_block":
            label = f'<p class="language"><small>{escape(token.info)}</small></p>' if token.info else ""
            code = escape(token.content.removesuffix("\n"))
            return f"{label}<pre><code>{code}</code></pre>\n"

    # Any other token is a tag that opens or closes.
    if token.hidden:  # the paragraphs of a tight list
        return "\n"
    if token.nesting < 0:
        return f"</{token.tag}>\n" if token.block else f"</{token.tag}>"
    attributes = "".join(f' {name}="{escape(str(value))}"' for name, value in token.attrs.items())
    return f"<{token.tag}{attributes}>"
