"""Block Kit's shapes and limits for messages and modals. Unknown types and keys are refused."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

MAX_BLOCKS = 50
MAX_VIEW_BLOCKS = 100
MAX_CHARTS = 2
MAX_MARKDOWN = 12_000


def string(most=None):
    return Annotated[str, Field(min_length=1, max_length=most)]


def some(item, most=None):
    return Annotated[list[item], Field(min_length=1, max_length=most)]


def one_of(union):
    return Annotated[union, Field(discriminator="type")]


def require(condition, problem):
    if not condition:
        raise ValueError(problem)


def distinct(values):
    given = [value for value in values if value is not None]
    return len(given) == len(set(given))


def at_most(text_type, most):
    def check(text):
        require(len(text.text) <= most, f"must be at most {most} characters")
        return text

    return Annotated[text_type, AfterValidator(check)]


Number = Annotated[float, Field(allow_inf_nan=False)]
Url = Annotated[str, Field(pattern=r"^[a-z][a-z0-9+.-]*:\S+$", max_length=3000)]


class Shape(BaseModel):
    """Optional keys default to None without allowing it, since Slack refuses an explicit null."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Block(Shape):
    block_id: string(255) = None


class PlainText(Shape):
    type: Literal["plain_text"]
    text: string(3000)
    emoji: bool = None


class Mrkdwn(Shape):
    type: Literal["mrkdwn"]
    text: string(3000)
    verbatim: bool = None


Text = one_of(PlainText | Mrkdwn)


class Confirmation(Shape):
    title: at_most(PlainText, 100)
    text: at_most(Text, 300)
    confirm: at_most(PlainText, 30)
    deny: at_most(PlainText, 30)
    style: Literal["primary", "danger"] = None


class Control(Shape):
    action_id: string(255) = None
    confirm: Confirmation = None


class Button(Control):
    type: Literal["button"]
    text: at_most(PlainText, 75)
    url: Url = None
    value: string(2000) = None
    style: Literal["primary", "danger"] = None
    accessibility_label: string(75) = None


class Option(Shape):
    text: at_most(PlainText, 75)
    value: string(150)
    description: at_most(PlainText, 75) = None
    url: Url = None


class Overflow(Control):
    type: Literal["overflow"]
    options: some(Option, 5)


class Choice(Control):
    initial_option: Option = None

    @model_validator(mode="after")
    def starts_on_an_option(self):
        require(self.initial_option in (None, *self.options), "initial_option is not an option")
        require(distinct(option.value for option in self.options), "option values repeat")
        return self


class Choices(Control):
    initial_options: some(Option) = None

    @model_validator(mode="after")
    def starts_on_options(self):
        known = all(option in self.options for option in self.initial_options or ())
        require(known, "initial_options are not all options")
        require(distinct(option.value for option in self.options), "option values repeat")
        return self


class StaticSelect(Choice):
    type: Literal["static_select"]
    options: some(Option, 100)
    placeholder: at_most(PlainText, 150) = None


class RadioButtons(Choice):
    type: Literal["radio_buttons"]
    options: some(Option, 10)


class Checkboxes(Choices):
    type: Literal["checkboxes"]
    options: some(Option, 10)


class MultiStaticSelect(Choices):
    type: Literal["multi_static_select"]
    options: some(Option, 100)
    placeholder: at_most(PlainText, 150) = None


class MultiUsersSelect(Control):
    type: Literal["multi_users_select"]
    initial_users: some(string()) = None
    max_selected_items: Annotated[int, Field(ge=1)] = None
    placeholder: at_most(PlainText, 150) = None


class ConversationFilter(Shape):
    include: some(Literal["im", "mpim", "private", "public"])


class ConversationsSelect(Control):
    type: Literal["conversations_select"]
    initial_conversation: string() = None
    filter: ConversationFilter = None
    placeholder: at_most(PlainText, 150) = None


class TextInput(Shape):
    type: Literal["plain_text_input"]
    action_id: string(255) = None
    initial_value: string(3000) = None
    placeholder: at_most(PlainText, 150) = None


class Input(Block):
    type: Literal["input"]
    label: at_most(PlainText, 2000)
    element: one_of(
        StaticSelect
        | RadioButtons
        | Checkboxes
        | MultiStaticSelect
        | MultiUsersSelect
        | ConversationsSelect
        | TextInput
    )
    hint: at_most(PlainText, 2000) = None
    optional: bool = None


class ImageElement(Shape):
    type: Literal["image"]
    alt_text: string(2000)
    image_url: Annotated[str, Field(pattern=r"^https?://\S+$", max_length=3000)] = None
    slack_file: dict = None

    @model_validator(mode="after")
    def has_a_source(self):
        # Slack may refuse a file that it is still processing. The fake always does.
        require(self.slack_file is None, "invalid slack file")
        require(self.image_url, "needs image_url or slack_file")
        return self


class Image(Block, ImageElement):
    title: at_most(PlainText, 2000) = None


class Header(Block):
    type: Literal["header"]
    text: at_most(PlainText, 150)


class Divider(Block):
    type: Literal["divider"]


class Markdown(Block):
    type: Literal["markdown"]
    text: string(MAX_MARKDOWN)


class Section(Block):
    type: Literal["section"]
    text: Text = None
    fields: some(at_most(Text, 2000), 10) = None
    accessory: one_of(Button | Overflow | StaticSelect | ConversationsSelect | ImageElement) = None
    expand: bool = None

    @model_validator(mode="after")
    def says_something(self):
        require(self.text or self.fields, "needs text or fields")
        return self


class Context(Block):
    type: Literal["context"]
    elements: some(one_of(PlainText | Mrkdwn | ImageElement), 10)


class Actions(Block):
    type: Literal["actions"]
    elements: some(one_of(Button | Overflow | StaticSelect), 25)

    @model_validator(mode="after")
    def has_distinct_ids(self):
        require(distinct(element.action_id for element in self.elements), "action_id repeats")
        return self


class Span(Shape):
    style: dict[Literal["bold", "italic", "strike", "underline", "code", "highlight"], bool] = None


class TextSpan(Span):
    type: Literal["text"]
    text: string()


class LinkSpan(Span):
    type: Literal["link"]
    url: Url
    text: string() = None
    unsafe: bool = None


class EmojiSpan(Span):
    type: Literal["emoji"]
    name: string()
    unicode: str = None


class UserSpan(Span):
    type: Literal["user"]
    user_id: string()


class GroupSpan(Span):
    type: Literal["usergroup"]
    usergroup_id: string()


class ChannelSpan(Span):
    type: Literal["channel"]
    channel_id: string()


class BroadcastSpan(Span):
    type: Literal["broadcast"]
    range: Literal["here", "channel", "everyone"]


class DateSpan(Span):
    type: Literal["date"]
    timestamp: int
    format: string()
    url: Url = None
    fallback: str = None


Mention = UserSpan | GroupSpan | ChannelSpan | BroadcastSpan
Spans = some(one_of(TextSpan | LinkSpan | EmojiSpan | DateSpan | Mention))


class RichSection(Shape):
    type: Literal["rich_text_section"]
    elements: Spans


class RichBox(Shape):
    type: Literal["rich_text_quote", "rich_text_preformatted"]
    elements: Spans
    border: Literal[0, 1] = None


class RichList(Shape):
    type: Literal["rich_text_list"]
    style: Literal["bullet", "ordered"]
    elements: some(RichSection)
    indent: int = None
    offset: int = None
    border: Literal[0, 1] = None


class RichText(Block):
    type: Literal["rich_text"]
    elements: some(one_of(RichSection | RichBox | RichList))


class RawText(Shape):
    type: Literal["raw_text"]
    text: string()


class RawNumber(Shape):
    type: Literal["raw_number"]
    value: Number
    text: string() = None


class Column(Shape):
    align: Literal["left", "center", "right"] = None
    is_wrapped: bool = None


class Table(Block):
    type: Literal["table"]
    rows: some(some(one_of(RawText | RawNumber | RichText), 20), 100)
    column_settings: Annotated[list[Column | None], Field(max_length=20)] = None


class Point(Shape):
    label: string(20)
    value: Number


class Segment(Point):
    value: Annotated[Number, Field(gt=0)]


class Series(Shape):
    name: string(20)
    data: some(Point, 20)


class Axes(Shape):
    categories: some(string(20), 20)
    x_label: string(50) = None
    y_label: string(50) = None


class Pie(Shape):
    type: Literal["pie"]
    segments: some(Segment, 12)


class Plot(Shape):
    type: Literal["line", "area", "bar"]
    series: some(Series, 12)
    axis_config: Axes

    @model_validator(mode="after")
    def lines_up(self):
        categories = sorted(self.axis_config.categories)
        require(distinct(categories), "categories repeat")
        require(distinct(series.name for series in self.series), "series names repeat")
        for series in self.series:
            labels = sorted(point.label for point in series.data)
            require(labels == categories, "needs exactly one point per category")
        return self


class Chart(Block):
    type: Literal["data_visualization"]
    title: string(50)
    chart: one_of(Pie | Plot)


def fit_one_message(blocks):
    require(distinct(block.block_id for block in blocks), "block_id repeats")
    require(sum(isinstance(block, Chart) for block in blocks) <= MAX_CHARTS, "too many charts")
    markdown = sum(len(block.text) for block in blocks if isinstance(block, Markdown))
    require(markdown <= MAX_MARKDOWN, "too much markdown")
    return blocks


AnyBlock = one_of(
    Header | Section | Context | Divider | Actions | RichText | Image | Markdown | Table | Chart
)
BLOCKS = TypeAdapter(
    Annotated[list[AnyBlock], Field(max_length=MAX_BLOCKS), AfterValidator(fit_one_message)]
)


class Modal(Shape):
    type: Literal["modal"]
    title: at_most(PlainText, 24)
    blocks: some(
        one_of(Header | Section | Context | Divider | Actions | Image | Input), MAX_VIEW_BLOCKS
    )
    submit: at_most(PlainText, 24) = None
    close: at_most(PlainText, 24) = None
    callback_id: string(255) = None
    private_metadata: Annotated[str, Field(max_length=3000)] = None

    @model_validator(mode="after")
    def can_be_sent(self):
        require(distinct(block.block_id for block in self.blocks), "block_id repeats")
        has_input = any(isinstance(block, Input) for block in self.blocks)
        require(self.submit or not has_input, "an input needs a submit button")
        return self


class Home(Shape):
    type: Literal["home"]
    blocks: some(one_of(Header | Section | Context | Divider | Actions | Image), MAX_VIEW_BLOCKS)


VIEWS = {"modal": TypeAdapter(Modal), "home": TypeAdapter(Home)}


def block_problems(blocks):
    """Why Slack would answer `invalid_blocks`; empty if it would not."""
    return _problems(BLOCKS, blocks, "blocks")


def view_problems(view, kind="modal"):
    """Why Slack would answer `invalid_arguments` to a view; empty if it would not."""
    return _problems(VIEWS[kind], view, "view")


def _problems(adapter, value, name):
    try:
        adapter.validate_python(value)
    except ValidationError as refusal:
        return [
            f"[ERROR] {error['msg']} [/{name}/{'/'.join(map(str, error['loc']))}]"
            for error in refusal.errors()
        ]
    return []
