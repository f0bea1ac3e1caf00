"""A few words on a tool server."""

from backend.tools.calls import unmasked
from backend.tools.server import ToolServer
from backend.tools.status import Phase, Status

_PHASES = {Phase.STOPPED: "Not running", Phase.STARTING: "Starting…", Phase.FAILED: "Failed"}


def describe_status(server: ToolServer, status: Status) -> str:
    if server.disabled:
        return "Disabled"
    if status.phase is not Phase.RUNNING:
        return _PHASES[status.phase]
    return "1 tool" if len(status.tools) == 1 else f"{len(status.tools):,} tools"


def describe_action(server: ToolServer) -> str:
    """Just what switching it on does. The values of its variables and headers are left out."""
    if server.address:
        lines = [f"Connects to {server.target}" + (" by SSE" if server.uses_sse else "")]
    else:
        lines = [f"Runs {server.target}"]
    if server.folder:
        lines.append(f"in {server.folder}")
    if server.env or server.headers:
        lines.append(f"with {', '.join(server.env or server.headers)}")
    return "\n".join(unmasked(line.replace("\n", "\\n")) for line in lines)
