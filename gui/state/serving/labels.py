"""How the list of recent requests words one."""

from backend.api.options import RequestRecord
from gui.state.models.labels import short_name

_OUTCOMES = {
    200: "",
    400: "Bad request",
    401: "Wrong key",
    403: "Not allowed",
    404: "Not found",
    413: "Too large",
    429: "Too many waiting",
    499: "Hung up",
    503: "No model",
}


def describe_request(record: RequestRecord) -> str:
    facts = [f"{record.time.astimezone():%H:%M:%S}", record.route or "an unknown route"]
    if outcome := _OUTCOMES.get(record.status, "Failed"):
        facts.append(f"{outcome} ({record.status})")
    if record.prompt_tokens:
        facts.append(f"{record.prompt_tokens:,} in, {record.reply_tokens:,} out")
    facts.append(f"{record.seconds:.1f} s")
    if record.model:
        facts.append(short_name(record.model))
    return " · ".join(facts)
