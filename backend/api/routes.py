"""The server's routes. They are a public promise, so they stay few."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from backend.api.dialects import chat, completions, messages, responses
from backend.api.dialects.fields import Fields, parse_body
from backend.api.dialects.order import Order
from backend.api.errors import ApiError, unexpected
from backend.api.exchange import Exchange, json_response
from backend.api.guards import check_caller, read_body
from backend.api.names import ModelNames, Offer
from backend.api.options import ModelHost, RequestRecord, ServerOptions
from backend.api.queue import JobQueue
from backend.api.tally import Tally
from backend.chat.settings import Settings
from backend.errors import CaesuraError

Reader = Callable[[Fields, Settings], Order]
_READERS: dict[str, Reader] = {
    "/v1/chat/completions": chat.read,
    "/v1/completions": completions.read,
    "/v1/responses": responses.read,
    "/v1/messages": messages.read,
    "/v1/messages/count_tokens": messages.read_for_count,
}


class Routes:
    """The ASGI application."""

    def __init__(
        self, host: ModelHost, options: ServerOptions, on_request: Callable[[RequestRecord], None]
    ) -> None:
        self.preset = options.preset or Settings()
        self.queue = JobQueue(host)
        self._host = host
        self._options = options
        self._on_request = on_request
        self._names = ModelNames(host)

        self._routes = [
            Route("/v1/models", self._list_models),
            Route("/v1/models/{name:path}", self._describe_model),
            *(Route(path, partial(self._reply, read), methods=["POST"]) for path, read in _READERS.items()),
        ]
        handlers = dict.fromkeys([ApiError, CaesuraError, HTTPException, Exception], _error_response)
        self._app = Starlette(routes=self._routes, exception_handlers=handlers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        matching = (route.path_format for route in self._routes if route.matches(scope)[0] is not Match.NONE)
        request.state.tally = tally = Tally(route=next(matching, ""))
        try:
            check_caller(request.headers, self._options)
        except ApiError as refusal:
            response = await _error_response(request, refusal)
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)
        finally:
            self._on_request(tally.record())

    async def _list_models(self, _: Request) -> Response:
        models = [_as_model(offer) for offer in await asyncio.to_thread(self._names.offers)]
        ids = [model["id"] for model in models] or [None]
        page = {"object": "list", "data": models, "has_more": False, "first_id": ids[0], "last_id": ids[-1]}
        return json_response(page)

    async def _describe_model(self, request: Request) -> Response:
        offer = await asyncio.to_thread(self._names.offer_for, request.path_params["name"])
        return json_response(_as_model(offer))

    async def _reply(self, read: Reader, request: Request) -> Exchange:
        order, model_name = await asyncio.to_thread(self._read_order, read, await read_body(request))
        return Exchange(order, model_name, self._host, self.queue, request.state.tally)

    def _read_order(self, read: Reader, body: bytes) -> tuple[Order, str | None]:
        order = read(parse_body(body), self.preset)
        return order, self._names.resolve(order.model)


def _as_model(offer: Offer) -> dict[str, Any]:
    """It has the fields of both APIs, vLLM's for the context, and OpenRouter's for what the model takes.

    0 stands for a date that is not known.
    """
    context = offer.context_length or None
    return {
        "id": offer.id,
        "object": "model",
        "created": 0,
        "owned_by": "caesura",
        "max_model_len": context,
        "architecture": {"input_modalities": ["text", "image"] if offer.sees else ["text"]},
        "type": "model",
        "display_name": offer.id,
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": context,
    }


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = _no_such_route(error)
    elif not isinstance(error, ApiError):
        error = ApiError(500, str(error) if isinstance(error, CaesuraError) else unexpected(error))
    request.state.tally.status = error.status

    is_anthropic = request.scope["path"].startswith("/v1/messages") or "anthropic-version" in request.headers
    body = error.for_anthropic() if is_anthropic else error.for_openai()
    return json_response(body, error.status, error.headers)


def _no_such_route(error: HTTPException) -> ApiError:
    message = f"There is no such route; GET /v1/models, or POST to {', '.join(_READERS)}."
    return ApiError(error.status_code, message, code="unknown_route", headers=dict(error.headers or {}))
