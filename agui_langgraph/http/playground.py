"""The routes that serve the playground page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from agui_langgraph.protocol.errors import logger
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.upstream.outline import outline

_PAGE_FILES = StaticFiles(directory=Path(__file__).parent.parent / "web")
_HOST = re.compile(r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]+)?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Playground:
    """Settings of the page at `/playground/`.

    Attributes:
        title: The page's heading. By default, the graph's name.
        suggestions: Messages offered on an empty thread.
        image_hosts: Hosts whose images may load, such as `example.com` or `*.example.com`.
        components: An ES module that registers your components, or a folder with an `index.js`, all of
            which is served. A module named `index.js` may also import the `.js` files of its folder.
        links: Other playgrounds to offer in the header, as label and URL.
    """

    title: str | None = None
    suggestions: Sequence[str] = ()
    image_hosts: Sequence[str] = ()
    components: str | Path | None = None
    links: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("suggestions", "image_hosts"):
            if isinstance(getattr(self, name), str):
                raise TypeError(f"{name} takes a list of strings, not one string.")
        for host in self.image_hosts:
            if not _HOST.fullmatch(host):
                raise ValueError(
                    f"The image host {host!r} is not a host name such as example.com or *.example.com."
                )
        if self.components and not (module := _entry_module(Path(self.components))).is_file():
            raise ValueError(f"The components module {module} does not exist.")

    def routes(self, served: ServedGraph | None = None) -> list[Route]:
        """`served` is the graph to draw. A replay has none."""
        return [
            Route("/", _to_page),
            Route("/playground", _to_page),
            Route("/playground/config.json", partial(self._config, served)),
            Route("/playground/graph.json", partial(self._graph, served)),
            Route("/playground/custom/{path:path}", self._custom_file),
            Route("/playground/{path:path}", self._page_file),
        ]

    async def _config(self, served: ServedGraph | None, request: Request) -> Response:
        settings = served.settings if served else Settings()
        return JSONResponse(
            {
                "title": self.title,
                "suggestions": list(self.suggestions),
                "imageHosts": [host.lower() for host in self.image_hosts],
                "hasComponents": bool(self.components),
                "links": dict(self.links),
                "isReplay": served is None,
                "bodyBytes": settings.limits.body_bytes,
                "onBusy": settings.on_busy,
            },
            headers=self._headers(),
        )

    async def _graph(self, served: ServedGraph | None, request: Request) -> Response:
        if served is None:
            raise HTTPException(404)
        try:
            drawing = await run_in_threadpool(outline, served.graph, served.settings.hide)
        except Exception:  # LangGraph finds the edges by a dry run, which calls the graph's reducers
            logger.exception("LangGraph could not draw the graph.")
            problem = "LangGraph could not draw this graph. The server's log has the cause."
            return JSONResponse({"problem": problem}, headers=self._headers())
        return JSONResponse(drawing, headers=self._headers())

    async def _page_file(self, request: Request) -> Response:
        return await self._send(_PAGE_FILES, request.path_params["path"] or "index.html", request)

    async def _custom_file(self, request: Request) -> Response:
        path = request.path_params["path"]
        if not self.components:
            raise HTTPException(404)
        source = Path(self.components)
        module = _entry_module(source)
        # Naming a file does not publish its folder, which may be a whole project with its secrets.
        is_import = module.name == "index.js" and path.endswith((".js", ".mjs"))
        is_folder = source != module
        if not (path == "index.js" or is_import or is_folder):
            raise HTTPException(404)
        name = module.name if path == "index.js" else path
        return await self._send(StaticFiles(directory=module.parent), name, request)

    async def _send(self, files: StaticFiles, path: str, request: Request) -> Response:
        response = await files.get_response(path, request.scope)
        response.headers.update(self._headers())
        return response

    def _headers(self) -> dict[str, str]:
        policy = [
            "default-src 'none'",
            "script-src 'self'",
            "style-src 'self'",
            "connect-src 'self'",
            " ".join(["img-src data:", *self.image_hosts]),
            "media-src data:",
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'none'",
            "require-trusted-types-for 'script'",
        ]
        return {
            "Content-Security-Policy": "; ".join(policy),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-cache",
        }


def _entry_module(source: Path) -> Path:
    return source / "index.js" if source.is_dir() else source


async def _to_page(request: Request) -> Response:
    # Relative, so that it holds under any prefix and behind any proxy.
    return RedirectResponse(f"playground/?{request.url.query}".removesuffix("?"))
