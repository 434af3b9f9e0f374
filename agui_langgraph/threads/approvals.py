"""The interrupts of LangChain's `HumanInTheLoopMiddleware` and LangGraph's `HumanInterrupt`, one per call."""

from dataclasses import dataclass
from typing import Any, Literal

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.jsonable import Json, parsed_arguments, present
from agui_langgraph.upstream import human_interrupts

_DECISIONS = ("approve", "edit", "reject", "respond")


@dataclass
class Approval:
    action: Json
    allowed: list[str]
    # What the graph waits for: this one decision, a batch of them, or a list of `HumanResponse`s.
    awaits: Literal["decision", "batch", "responses"]
    # The interrupt's value as it would be with only this request in it.
    raw: Any
    args_schema: Json | None = None

    def describe(self, calls: list[Json], metadata: Json) -> Json:
        """The fields of the AG-UI interrupt. Takes its own call out of `calls`."""
        call = next((call for call in calls if self._is_for(call)), None)
        if call:
            calls.remove(call)
        properties: Json = {"approved": {"type": "boolean"}, "reason": {"type": "string"}}
        if "edit" in self.allowed:
            properties["editedArgs"] = {"type": "object"}
        # A graph may ask in this way about anything, so without a call the action speaks for itself.
        is_call = call or self.awaits != "responses"
        if not is_call:
            metadata = metadata | {"action": {key: self.action[key] for key in ("name", "args")}}
        return present(
            reason="tool_call" if is_call else "confirmation",
            message=self.action.get("description"),
            toolCallId=call and call["id"],
            responseSchema={"type": "object", "properties": properties, "required": ["approved"]},
            metadata={**(call or {}).get("metadata", {}), **metadata, "decisions": self.allowed},
        )

    def decision(self, payload: Any) -> Json:
        """From a boolean, `{approved, editedArgs, reason}`, or a decision in the graph's own form."""
        if self.awaits == "responses":
            payload = human_interrupts.from_response(payload, self.action)
        decision = self._as_decision({"approved": payload} if isinstance(payload, bool) else payload)
        name, kind = self.action["name"], decision.get("type")
        if kind not in self.allowed:
            raise _invalid(f"{name} needs {{approved: true or false}}, and allows only {self.allowed}.")
        if not isinstance(decision.get("message", None if kind == "respond" else ""), str):
            raise _invalid(f"The reason or message for {name} must be text.")
        if kind == "edit":
            edited = decision.get("edited_action")
            # The middleware would run any other tool that is named here.
            if (
                not isinstance(edited, dict)
                or edited.get("name") != name
                or not isinstance(edited.get("args"), dict)
            ):
                raise _invalid(f"An edit must keep the tool {name} and give its arguments as an object.")
            if self.args_schema:
                check_schema(edited["args"], self.args_schema, f"The edit of {name}")
        return decision

    def add_to_resume(self, resume: Json, interrupt_id: str, decision: Json) -> None:
        """Put the decision among the values that the graph is resumed with, after its batch's others."""
        if self.awaits == "responses":
            resume.setdefault(interrupt_id, []).append(human_interrupts.to_response(decision, self.action))
        elif self.awaits == "batch":
            resume.setdefault(interrupt_id, {"decisions": []})["decisions"].append(decision)
        else:
            resume[interrupt_id] = decision

    def _as_decision(self, payload: Any) -> Json:
        if not isinstance(payload, dict):
            return {}
        if isinstance(decisions := payload.get("decisions"), list) and len(decisions) == 1:
            return decisions[0] if isinstance(decisions[0], dict) else {}
        if payload.get("approved") is False:
            return present(type="reject", message=payload.get("reason"))
        if payload.get("approved") is not True:
            return payload
        edited = payload.get("editedArgs")
        if edited is None or (edited == self.action["args"] and "approve" in self.allowed):
            return {"type": "approve"}
        return {"type": "edit", "edited_action": {"name": self.action["name"], "args": edited}}

    def _is_for(self, call: Json) -> bool:
        if "tool_call_id" in self.action:
            return bool(model_call_id(call["id"]) == self.action["tool_call_id"])
        function = call["function"]
        return bool(
            function["name"] == self.action["name"]
            and parsed_arguments(function["arguments"]) == self.action["args"]
        )


def requested(value: Any, schema: Json | None) -> list[Approval]:
    """The approvals that an interrupt asks for; none if it has some other shape."""
    match value:
        case {"action_requests": list(actions), "review_configs": list(configs)} if len(actions) == len(
            configs
        ):
            return [
                Approval(
                    action,
                    config["allowed_decisions"],
                    "batch",
                    {"action_requests": [action], "review_configs": [config]},
                    config.get("args_schema"),
                )
                for action, config in zip(actions, configs, strict=True)
            ]
        case {"type": "tool_approval", "tool_call_id": _, "name": _, "args": _} if schema:
            options = [schema, *schema.get("$defs", {}).values()]
            offered = [option.get("properties", {}).get("type", {}).get("const") for option in options]
            return [Approval(value, [kind for kind in _DECISIONS if kind in offered], "decision", value)]
    return [
        Approval(human_interrupts.action_of(each), human_interrupts.decisions_of(each), "responses", [each])
        for each in human_interrupts.requests_in(value)
    ]


def check_schema(payload: Any, schema: Json, subject: str) -> None:
    # Imported late: it is slow to load, and most graphs never need it.
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    # With an empty registry a remote $ref is never fetched.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if error := exceptions.best_match(validator.iter_errors(payload)):
        raise _invalid(f"{subject} does not fit its schema at {error.json_path}: {error.message[:200]}")


def _invalid(message: str) -> RequestError:
    return RequestError(422, "invalid_answer", message, field="resume")
