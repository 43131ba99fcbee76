"""The handlers of the commands that compare the use of words."""

from hdstore.cli.command import CommandCall, register_handler
from hdstore.cli.output import Output
from hdstore.cli.render.change import format_changes, format_trend
from hdstore.results.views import flatten_rows


@register_handler("changes")
def present_changes(call: CommandCall) -> Output:
    changes = call.run()
    return Output(changes, terminal_lines=format_changes(changes))


@register_handler("trend")
def present_trend(call: CommandCall) -> Output:
    trend = call.run()
    return Output(trend, flatten_rows(trend), terminal_lines=format_trend(trend))
