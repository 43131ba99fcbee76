"""The routes under /api: for each endpoint, one for JSON, and one for CSV if it has rows."""

import json
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from hdstore.errors import HdstoreError
from hdstore.results.listing import BaseListing
from hdstore.results.serialization import iter_csv, iter_json
from hdstore.results.views import flatten_rows
from hdstore.server.backend import Backend
from hdstore.server.downloads import format_disposition, format_file_name
from hdstore.server.endpoints import Endpoint, Query
from hdstore.server.limits import MAX_RESPONSE_BYTES
from hdstore.server.progress import request_notices
from hdstore.server.urls import format_api_url

_ERROR_SCHEMA = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
}
_ERROR_RESPONSE = {
    "description": "An error. Further properties depend on its code.",
    "content": {"application/json": {"schema": {"type": "object", "properties": {"error": _ERROR_SCHEMA}}}},
}
_TOTAL_HEADER = {"description": "The row count without limit and offset.", "schema": {"type": "integer"}}
_LINK_HEADER = {"description": "The URL of the next page, if there is one.", "schema": {"type": "string"}}


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return _join_chunks(map(str.encode, iter_json(content)))


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


def build_api_router(backend: Backend, endpoints: Mapping[str, Endpoint]) -> APIRouter:
    router = APIRouter(prefix="/api", responses={"4XX": _ERROR_RESPONSE, "5XX": _ERROR_RESPONSE})
    for endpoint in endpoints.values():
        _add_route(router, backend, endpoint, endpoint.name, JsonResponse)
        if endpoint.has_rows:
            _add_route(router, backend, endpoint, f"{endpoint.name}.csv", CsvResponse)
    return router


def _add_route(
    router: APIRouter, backend: Backend, endpoint: Endpoint, name: str, response_type: type[Response]
) -> None:
    is_csv = response_type is CsvResponse

    def build_response(request: Request, query: Query) -> Response:
        result = endpoint.run_query(backend, query, is_streamed=is_csv)
        headers = _build_headers(request, query, result)
        if not is_csv:
            return JsonResponse(result, headers=headers)
        headers["Content-Disposition"] = format_disposition(format_file_name(query))
        return CsvResponse(_stream_chunks(backend, request, result), headers=headers)

    async def handle_request(request: Request, query: Query) -> Response:
        if not endpoint.reads_store:  # the status is answered even while every worker thread is busy
            return build_response(request, query)
        return await backend.run(lambda: build_response(request, query), request.receive)

    location = fastapi.Query() if endpoint.http_method == "GET" else fastapi.Body()
    handle_request.__annotations__["query"] = Annotated[endpoint.csv_model if is_csv else endpoint.model, location]
    paging_headers = {"X-Total-Count": _TOTAL_HEADER, "Link": _LINK_HEADER}
    router.add_api_route(
        f"/{name}",
        handle_request,
        methods=[endpoint.http_method],
        operation_id=name,
        summary=endpoint.summary,
        tags=[endpoint.section],
        status_code=200,
        response_class=response_type,
        responses={200: {"headers": paging_headers}} if endpoint.model.is_paged() else None,
    )


async def _stream_chunks(backend: Backend, request: Request, rows: BaseListing) -> AsyncIterator[bytes]:
    """Write the CSV file of `rows` on the worker threads, without a timeout.

    An error aborts the connection before the last chunk, so that no client takes a part of a file for the whole.
    """

    def iter_chunks() -> Iterator[bytes]:
        yield from iter_csv(flatten_rows(rows))

    chunks = iter_chunks()
    try:
        while chunk := await backend.run(lambda: next(chunks, b""), request.receive, has_timeout=False):
            yield chunk
    except HdstoreError as error:
        if error.code != "query_cancelled":
            raise


def _build_headers(request: Request, query: Any, result: Any) -> dict[str, str]:
    """Users' text is percent-encoded or JSON-escaped, so every value is one line of ASCII."""
    headers = {}
    if isinstance(result, BaseListing) and query.is_paged():
        headers["X-Total-Count"] = str(result.total)
        if query.limit and query.offset + query.limit < (result.total or 0):
            parameters = query.model_dump(exclude_unset=True) | {"offset": query.offset + query.limit}
            next_url = format_api_url(request.scope["path"], parameters)
            headers["Link"] = f'<{next_url}>; rel="next"'
    if notices := request_notices.get([]):
        headers["X-Notices"] = json.dumps([notice[:500] for notice in notices[:5]])
    return headers


def _join_chunks(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise HdstoreError(f"the response exceeds the limit of {MAX_RESPONSE_BYTES:,} bytes", "result_too_large")
    return bytes(body)
