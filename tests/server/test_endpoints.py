"""The endpoints follow from the declarations of a store's class."""

from contextlib import closing
from typing import Annotated, Any

import pytest
from fastapi.testclient import TestClient

import hdstore
from hdstore.parameters import NOT_IN_API, Parameter, PathLike, Strings, list_declarations, publish
from hdstore.results.listing import Listing, RowRange
from hdstore.server.app import create_app
from hdstore.server.backend import Backend
from hdstore.server.endpoints import create_endpoints
from hdstore.server.progress import ProgressMonitor
from hdstore.server.security import AccessPolicy
from hdstore.store import Store
from hdstore.store.base import Limit, Offset, Sources, Tree, Where
from hdstore.store.corpus import SearchTimeout

TIMEOUT = 60.0


class ExtendedStore(Store):
    @publish(endpoint="lengths")
    def list_lengths(
        self,
        *words: Annotated[Strings, Parameter("The words.")],
        marker: Annotated[str | None, Parameter("A marker.", serves_links=True)] = None,
        factor: Annotated[int, Parameter("The multiplier.", min=1, max=3)] = 1,
        output: Annotated[PathLike | None, Parameter("A file.", interfaces=NOT_IN_API)] = None,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Listing[dict]:
        """List the length of each word."""
        rows = [{"word": word, "length": factor * len(word)} for word in words]
        return Listing.from_all_rows(rows, ["word", "length"], RowRange(limit, offset))

    @publish(endpoint="arguments")
    def get_arguments(
        self, tree: Tree, where: Where = None, source: Sources = None, timeout: SearchTimeout = None
    ) -> Any:
        """Return the arguments."""
        return [tree.words, where, source, timeout]


@pytest.fixture
def extended_client(store_path):
    with hdstore.open(store_path) as store:
        store.__class__ = ExtendedStore
        with closing(Backend(store, ProgressMonitor(), TIMEOUT)) as backend:
            yield TestClient(create_app(backend, AccessPolicy()), base_url="http://localhost")


def test_a_new_listing_has_json_csv_and_paging(extended_client):
    response = extended_client.get("/api/lengths?words=a&words=bc&factor=2&limit=1")
    assert response.json() == [{"word": "a", "length": 2}]
    assert response.headers["x-total-count"] == "2"
    next_url = response.links["next"]["url"].replace("lengths", "lengths.csv")
    assert extended_client.get(next_url).content.decode("utf-8-sig") == "word,length\nbc,4\n"
    assert extended_client.get("/api/lengths?factor=4").json()["error"]["parameter"] == "factor"


def test_a_new_method_has_a_schema_with_descriptions_and_bounds(extended_client):
    operation = extended_client.get("/api/openapi.json").json()["paths"]["/api/lengths"]["get"]
    schemas = {parameter["name"]: parameter["schema"] for parameter in operation["parameters"]}
    assert operation["summary"] == "List the length of each word."
    assert list(schemas) == ["words", "factor", "limit", "offset", "marker"]
    assert (
        schemas["factor"].items() >= {"minimum": 1, "maximum": 3, "description": "The multiplier. At most 3."}.items()
    )
    assert schemas["limit"].items() >= {"default": 100, "maximum": 50_000}.items()


def test_arguments_are_converted_by_type(extended_client):
    body = {"tree": "(S (NN dog))", "where": ["a=1", "a=2"], "source": ["texts"]}
    assert extended_client.post("/api/arguments", json=body).json() == [["dog"], {"a": ["1", "2"]}, ["texts"], TIMEOUT]
    response = extended_client.post("/api/arguments", json=body | {"source": ["."]})
    assert response.json()["error"]["code"] == "unknown_source"
    assert extended_client.post("/api/arguments.csv", json=body).status_code == 404


def test_null_does_not_remove_a_bound(client):
    assert client.post("/api/cleanup", json={"vector": [1] * 512, "k": None}).json()["error"]["parameter"] == "k"


def test_a_default_that_depends_on_the_data_is_not_replaced_by_the_bound():
    assert create_endpoints(Store)["senses"].model(word="dog").k is None


@pytest.mark.parametrize("value_type", [PathLike, bytes])
def test_a_type_without_a_rule_fails_at_start_up(value_type):
    class UnsupportedStore(Store):
        @publish(endpoint="unsupported")
        def read_value(self, value: Annotated[value_type, Parameter("A value.")]) -> None:
            """Read a value."""

    with pytest.raises(TypeError, match="'value' of /api/unsupported"):
        create_endpoints(UnsupportedStore)


def test_every_endpoint_and_parameter_has_a_description():
    endpoints = create_endpoints(Store)
    assert endpoints.keys() > {item.endpoint for item in list_declarations(Store) if item.endpoint}
    for endpoint in endpoints.values():
        assert endpoint.summary
        for name, schema in endpoint.model.model_json_schema()["properties"].items():
            assert schema["description"].endswith("."), (endpoint.name, name)
