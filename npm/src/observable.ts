import type { BaseEvent } from "@ag-ui/client";
import { Observable, from } from "rxjs";
import type { AguiEvent } from "../../agui_langgraph/web/client/types.js";

/** Events in the form that AG-UI's classes take. `signal` aborts when the subscriber leaves. */
export function observe(events: (signal: AbortSignal) => AsyncIterable<AguiEvent>): Observable<BaseEvent> {
  return new Observable((subscriber) => {
    const leaving = new AbortController();
    subscriber.add(() => leaving.abort());
    return from(events(leaving.signal) as AsyncIterable<BaseEvent>).subscribe(subscriber);
  });
}
