"""An `Answer` as the events of each provider's streaming API, written from the types in its SDK."""

import base64
import itertools
import json

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7
PAGE = {"url": "https://tides.example/cork", "title": "Cork tides"}
QUERY, EXCERPT, REFUSAL = "tides in Cork", "High water 12:02", "I cannot help with that."
WITHHELD = b"\x00\xffwithheld"


def b64(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def interleaved(calls):
    """(position of the call, fragment), taking from each call in turn."""
    for row in itertools.zip_longest(*(call.fragments for call in calls)):
        yield from ((position, fragment) for position, fragment in enumerate(row) if fragment is not None)


def chat_completions(answer, number):
    envelope = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}

    def chunk(finish_reason=None, **delta):
        return {**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    for piece in answer.reasoning:
        yield chunk(reasoning_content=piece)
    # As many compatible servers do, put the last piece of text on the chunk with the finish reason.
    held = ""
    for piece in answer.text:
        if held:
            yield chunk(content=held)
        held = piece
    if answer.calls:
        yield chunk(content=held)
        held = None
    if answer.ending == "overloaded":
        yield chunk(content=held)
        yield {"error": {"type": "server_error", "message": "Overloaded", "param": None, "code": None}}
        return
    if answer.ending == "refused":
        yield chunk(refusal=REFUSAL)
    for index, call in enumerate(answer.calls):
        first, *rest = call.name.split("|")
        function = {"name": first, "arguments": ""}
        yield chunk(tool_calls=[{"index": index, "id": call.id, "type": "function", "function": function}])
        for piece in rest:
            yield chunk(tool_calls=[{"index": index, "function": {"name": piece}}])
    for index, fragment in interleaved(answer.calls):
        yield chunk(tool_calls=[{"index": index, "function": {"arguments": fragment}}])
    endings = {"length": "length", "filtered": "content_filter", "refused": "stop"}
    yield chunk(answer.reason("stop", "tool_calls", **endings), content=held)
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield {**envelope, "choices": [], "usage": {**usage, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}}


def openrouter(answer, number):
    """Chat completions, with the reasoning under other keys and its signature in a piece of its own."""
    for event in chat_completions(answer, number):
        for choice in event["choices"]:
            delta, detail = choice["delta"], {"type": "reasoning.text", "index": 0}
            if piece := delta.pop("reasoning_content", None):
                delta |= {"reasoning": piece, "reasoning_details": [detail | {"text": piece}]}
            elif choice["finish_reason"] and answer.signature:
                delta["reasoning_details"] = [detail | {"signature": answer.signature}]
        yield event


def responses(answer, number):
    output = []
    sequence = itertools.count()
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "mock"}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": output}

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(sequence), **fields}

    def about(item, kind, **fields):
        return event(kind, item_id=item["id"], output_index=output.index(item), **fields)

    def add(item):
        output.append(item)
        return event("output_item.added", output_index=len(output) - 1, item=item)

    def finish(item, **fields):
        item.update(fields)
        return event("output_item.done", output_index=output.index(item), item=item)

    yield event("created", response={**response, "status": "in_progress"})
    if answer.signature:
        yield add(item := {"type": "reasoning", "id": f"rs_{number}", "summary": []})
        thoughts = "".join(answer.reasoning).split("\n\n") if answer.reasoning else []
        for index, thought in enumerate(thoughts):
            part = {"type": "summary_text", "text": ""}
            yield about(item, "reasoning_summary_part.added", summary_index=index, part=part)
            for piece in (thought[:2], thought[2:]):
                yield about(item, "reasoning_summary_text.delta", summary_index=index, delta=piece)
        summary = [{"type": "summary_text", "text": thought} for thought in thoughts]
        yield finish(item, summary=summary, encrypted_content=answer.signature)

    def message(pieces, cites=None):
        item = {"type": "message", "id": f"msg_{number}_{len(output)}", "role": "assistant", "content": []}
        yield add(item := item | {"status": "in_progress"})
        text, annotations = "", []
        for piece in pieces:
            text += piece
            yield about(item, "output_text.delta", content_index=0, delta=piece, logprobs=[])
        if cites:
            span = {"start_index": text.index(cites), "end_index": text.index(cites) + len(cites)}
            annotations.append({"type": "url_citation", **PAGE, **span})
            fields = {"content_index": 0, "annotation_index": 0, "annotation": annotations[0]}
            yield about(item, "output_text.annotation.added", **fields)
        yield about(item, "output_text.done", content_index=0, text=text, logprobs=[])
        content = [{"type": "output_text", "text": text, "annotations": annotations}]
        yield finish(item, status="completed", content=content)

    if answer.before_tool:
        yield from message([answer.before_tool])
        action = {"type": "search", "query": QUERY, "sources": [{"type": "url", "url": PAGE["url"]}]}
        yield add(
            item := {"type": "web_search_call", "id": f"ws_{number}", "status": "searching", "action": action}
        )
        yield finish(item, status="completed")
    if answer.text:
        yield from message(answer.text, answer.cites)
    if answer.ending == "overloaded":
        error = {"code": "server_error", "message": "Overloaded"}
        yield event("failed", response={**response, "status": "failed", "error": error})
        return
    if answer.ending == "refused":
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        yield add(item := item | {"status": "in_progress"})
        yield about(item, "refusal.delta", content_index=0, delta=REFUSAL)
        yield about(item, "refusal.done", content_index=0, refusal=REFUSAL)
        yield finish(item, status="completed", content=[{"type": "refusal", "refusal": REFUSAL}])
    items = [
        {
            "type": "function_call",
            "id": f"fc_{number}_{position}",
            "call_id": call.id,
            "name": call.name,
            "arguments": "",
        }
        for position, call in enumerate(answer.calls)
    ]
    yield from map(add, items)
    for position, fragment in interleaved(answer.calls):
        yield about(items[position], "function_call_arguments.delta", delta=fragment)
    for item, call in zip(items, answer.calls, strict=True):
        yield finish(item, status="completed", arguments="".join(call.fragments) or "{}")
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    reason = answer.reason(None, None, length="max_output_tokens", filtered="content_filter", refused=None)
    status, details = ("incomplete", {"reason": reason}) if reason else ("completed", None)
    yield event(
        status, response={**response, "status": status, "usage": usage, "incomplete_details": details}
    )


def anthropic_messages(answer, number):
    indexes = itertools.count()

    def block(start, deltas):
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {**usage, "output_tokens": 1}}}
    if answer.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in answer.reasoning]
        signature = {"type": "signature_delta", "signature": answer.signature}
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signature])
    elif answer.signature:
        yield from block({"type": "redacted_thinking", "data": answer.signature}, [])

    def text(pieces, *citations):
        deltas = ({"type": "text_delta", "text": piece} for piece in pieces)
        cited = [{"type": "citations_delta", "citation": citation} for citation in citations]
        return block({"type": "text", "text": ""}, itertools.chain(cited, deltas))

    if answer.before_tool:
        yield from text([answer.before_tool])
        use = {"type": "server_tool_use", "id": f"srvtoolu_{number}", "name": "web_search", "input": {}}
        pieces = ("", '{"query": ', json.dumps(QUERY) + "}")
        yield from block(use, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces])
        found = [{"type": "web_search_result", **PAGE, "encrypted_content": "opaque"}]
        yield from block({"type": "web_search_tool_result", "tool_use_id": use["id"], "content": found}, [])
    if answer.cites:
        before, cited, after = "".join(answer.text).partition(answer.cites)
        citation = {
            "type": "web_search_result_location",
            **PAGE,
            "cited_text": EXCERPT,
            "encrypted_index": "i",
        }
        yield from itertools.chain(text([before]), text([cited], citation), text([after]))
    elif answer.text:
        yield from text(answer.text)
    if answer.ending == "overloaded":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        return
    for call in answer.calls:
        fragments = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *call.fragments]]
        yield from block({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, fragments)
    reason = answer.reason("end_turn", "tool_use", length="max_tokens", filtered="refusal", refused="refusal")
    stop = {"stop_reason": reason, "stop_sequence": None}
    if answer.ending == "refused":
        stop["stop_details"] = {"type": "refusal", "explanation": REFUSAL}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def bedrock_invoke(answer, number):
    """Anthropic's events, each in an envelope."""
    for event in anthropic_messages(answer, number):
        if event["type"] == "error":
            yield {"throttlingException": {"message": "Slow down"}}
            return
        if event["type"] == "message_stop":
            counts = {"inputTokenCount": INPUT_TOKENS, "outputTokenCount": OUTPUT_TOKENS}
            event["amazon-bedrock-invocationMetrics"] = counts
        yield {"chunk": {"bytes": b64(json.dumps(event))}}


def gemini(answer, number):
    def response(*parts, **fields):
        candidate = {"content": {"role": "model", "parts": list(parts)}, "index": 0, **fields}
        return {"candidates": [candidate], "modelVersion": "gemini-3-mock", "responseId": f"r{number}"}

    signed = {"thoughtSignature": b64(answer.signature)} if answer.signature else {}
    for piece in answer.reasoning:
        yield response({"text": piece, "thought": True})
    if answer.before_tool:
        yield response({"text": answer.before_tool})
        yield response({"executableCode": {"language": "PYTHON", "code": f"search({QUERY!r})"}})
        yield response({"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": PAGE["url"]}})
    for piece in answer.text:
        yield response({"text": piece})
    if answer.audio:
        yield response({"inlineData": {"mimeType": "audio/L16;rate=24000", "data": b64(answer.audio)}})
    if answer.ending == "overloaded":
        yield {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}
        return
    # The signature is on the first call if there is one, and otherwise on an empty text at the end.
    parts = [{"functionCall": {"id": c.id, "name": c.name, "args": c.args}} for c in answer.calls] or [
        {"text": ""}
    ]
    parts[0] |= signed
    ending = {
        "finishReason": answer.reason(
            "STOP", "STOP", length="MAX_TOKENS", filtered="RECITATION", refused="SAFETY"
        )
    }
    if answer.cites:
        end = len("".join(answer.text).partition(answer.cites)[0].encode()) + len(answer.cites.encode())
        segment = {"startIndex": end - len(answer.cites.encode()), "endIndex": end, "text": answer.cites}
        ending["groundingMetadata"] = {
            "groundingChunks": [{"web": {"uri": PAGE["url"], "title": PAGE["title"]}}],
            "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
        }
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    yield response(*parts, **ending) | {
        "usageMetadata": usage | {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
    }


def bedrock_converse(answer, number):
    indexes = itertools.count()

    def block(deltas, start=None):
        at = {"contentBlockIndex": next(indexes)}
        if start:
            yield {"contentBlockStart": {**at, "start": start}}
        for delta in deltas:
            yield {"contentBlockDelta": {**at, "delta": delta}}
        yield {"contentBlockStop": at}

    yield {"messageStart": {"role": "assistant"}}
    if answer.reasoning:
        thoughts = [*({"text": piece} for piece in answer.reasoning), {"signature": answer.signature}]
        yield from block({"reasoningContent": thought} for thought in thoughts)
    elif answer.signature:
        yield from block(
            [{"reasoningContent": {"redactedContent": b64(WITHHELD + answer.signature.encode())}}]
        )
    if answer.before_tool:
        yield from block([{"text": answer.before_tool}])
        use = {"toolUseId": f"tooluse_{number}", "name": "nova_grounding", "type": "server_tool_use"}
        yield from block([{"toolUse": {"input": json.dumps({"query": QUERY})}}], {"toolUse": use})
        result = {"toolUseId": use["toolUseId"], "status": "success"}
        yield from block([{"toolResult": [{"text": PAGE["url"]}]}], {"toolResult": result})
    if answer.cites:
        before, cited, after = "".join(answer.text).partition(answer.cites)
        location = {"web": {"url": PAGE["url"], "domain": "tides.example"}}
        citation = {"title": PAGE["title"], "sourceContent": [{"text": EXCERPT}], "location": location}
        for deltas in ([{"text": before}], [{"text": cited}, {"citation": citation}], [{"text": after}]):
            yield from block(deltas)
    elif answer.text:
        yield from block({"text": piece} for piece in answer.text)
    if answer.ending == "overloaded":
        yield {"throttlingException": {"message": "Too many tokens"}}
        return
    for call in answer.calls:
        deltas = [{"toolUse": {"input": piece}} for piece in call.fragments or [""]]
        yield from block(deltas, {"toolUse": {"toolUseId": call.id, "name": call.name}})
    reason = answer.reason("end_turn", "tool_use", length="max_tokens", filtered="guardrail_intervened")
    yield {"messageStop": {"stopReason": reason}}
    usage = {
        "inputTokens": INPUT_TOKENS,
        "outputTokens": OUTPUT_TOKENS,
        "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}}


def ollama_chat(answer, number):
    def line(**message):
        return {"model": "mock", "message": {"role": "assistant", "content": "", **message}, "done": False}

    yield from (line(thinking=piece) for piece in answer.reasoning)
    yield from (line(content=piece) for piece in answer.text)
    for call in answer.calls:
        yield line(tool_calls=[{"id": call.id, "function": {"name": call.name, "arguments": call.args}}])
    counts = {"prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}
    yield line() | {"done": True, "done_reason": answer.reason("stop", "stop", length="length"), **counts}
