"""The JSON Schema of a saved certificate."""

from pydantic import TypeAdapter

from seqcert._core.files import Json
from seqcert.certificate.document import Certificate
from seqcert.certificate.evidence import Evidence, Options
from seqcert.certificate.stored import FORMAT_VERSION
from seqcert.inequalities.rules import rule_adapter


def certificate_schema() -> Json:
    """With the terms, the evidence and the options spelled out."""
    schema = Certificate.model_json_schema()
    definitions = schema["$defs"]
    parts = {
        "Rule": rule_adapter().json_schema(),
        "Evidence": TypeAdapter(Evidence).json_schema(),
        "Options": Options.model_json_schema(mode="serialization"),
    }
    for name, part in parts.items():
        definitions |= {**part.pop("$defs"), name: part}
    nothing = {"type": "object", "maxProperties": 0}
    for holder in (schema, definitions["Statement"]):
        for key in ("terms", "lower_terms"):
            holder["properties"][key] = {"anyOf": [{"$ref": "#/$defs/Rule"}, nothing]}
    schema["properties"] |= {
        "format_version": {"enum": list(range(1, FORMAT_VERSION + 1))},
        "evidence": {"$ref": "#/$defs/Evidence"},
        "options": {"$ref": "#/$defs/Options"},
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
