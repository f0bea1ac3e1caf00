"""A made-up catalogue with one product on each page."""

from itertools import accumulate

from backend.chat.parts import Attachment

_FILLER = "Our workshop has made such things for many years, and each is checked before it leaves. " * 6
FACTS = {
    7: "The Zephyr kettle boils a litre in two minutes. Its price is 49 crowns.",
    23: "The Marlow lamp has a brass foot. Its price is 120 crowns.",
    31: "Refunds are paid within fourteen days of a returned parcel's arrival.",
}


def catalogue(pages=40, name="catalogue.pdf", facts=FACTS):
    usual = "Item x{0} is made of pine. Its price is {0}5 crowns."
    texts = [f"{facts.get(page, usual.format(page))} {_FILLER.strip()}\n\n" for page in range(1, pages + 1)]
    starts = tuple(accumulate(map(len, texts), initial=0))[:-1]
    return Attachment(name, "".join(texts), starts)


def pages_in(excerpts):
    passages = [passage for each in excerpts for passage in each.passages]
    return {page for passage in passages for page in range(passage.first_page, passage.last_page + 1)}
