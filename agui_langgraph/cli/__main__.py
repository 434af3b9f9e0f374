import sys

from agui_langgraph.cli import main

sys.exit(main())
