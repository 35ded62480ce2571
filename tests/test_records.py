import threading
from concurrent.futures import ThreadPoolExecutor

from pydantic._internal._mock_val_ser import MockCoreSchema

from skillkeeper.records import Record


def test_a_schema_is_given_while_another_thread_builds_the_record():
    has_read, is_built = threading.Event(), threading.Event()

    class Overtaken(type(Record)):
        """Lets the other thread build it just after this one has found that it is not built."""

        def __getattribute__(cls, name):
            value = super().__getattribute__(name)
            is_asking = threading.current_thread().name.startswith("asking")
            if is_asking and name == "__pydantic_core_schema__" and isinstance(value, MockCoreSchema):
                has_read.set()
                is_built.wait(0.05)
            return value

    class Place(Record, metaclass=Overtaken):
        step: int

    with ThreadPoolExecutor(1, "asking") as pool:
        schema = pool.submit(Place.model_json_schema)
        has_read.wait(0.2)
        Place(step=1)
        is_built.set()

    assert schema.result()["required"] == ["step"]
