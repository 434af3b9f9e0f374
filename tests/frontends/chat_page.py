"""A chat in Chromium, as a user works it. The apps differ in little but their labels."""

from functools import partial

from playwright.async_api import expect

from tests.support import eventually


class ChatPage:
    def __init__(self, page):
        self.page = page
        self.composer = page.get_by_label("Message", exact=True)
        self.stop_button = self.button("Stop")
        self.user_messages = page.locator(".message.user > p")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tool(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    async def send(self, text):
        await self.is_idle()
        await self.composer.fill(text)
        await self.composer.press("Enter")

    async def ask(self, text, answer):
        await self.send(text)
        await self.shows(answer)
        await self.is_idle()

    async def is_idle(self):
        await expect(self.composer.or_(self.button("Approve")).first).to_be_visible()
        await expect(self.stop_button).to_have_count(0)

    async def shows(self, *texts):
        """Each text is on the page exactly once."""
        for text in texts:
            await expect(self.page.get_by_text(text)).to_have_count(1)
            await eventually(partial(self._has_once, text))

    async def _has_once(self, text):
        return (await self.page.locator("body").inner_text()).count(text) == 1

    async def lacks(self, *texts):
        for text in texts:
            await expect(self.page.get_by_text(text)).to_have_count(0)

    async def regenerate(self):
        await self.button("Regenerate").last.click()

    async def edit(self, index, text):
        await self.button("Edit").nth(index).click()
        await self.composer.fill(text)
        await self.composer.press("Enter")

    async def submit_form(self, file_name):
        """The demo answers its form with a call that needs approval."""
        await self.page.get_by_label("File name").fill(file_name)
        await self.button("Save").click()
        await expect(self.button("Approve")).to_be_visible()
        await self.is_idle()


class AssistantUiPage(ChatPage):
    async def edit(self, index, text):
        await self.button("Edit").nth(index).click()
        await self.page.get_by_label("Edited message").fill(text)
        await self.page.get_by_label("Edited message").press("Enter")


class CopilotKitPage(ChatPage):
    def __init__(self, page):
        super().__init__(page)
        self.composer = page.get_by_test_id("copilot-chat-textarea")
        self.stop_button = page.get_by_test_id("copilot-send-button").locator(".lucide-square")
        self.user_messages = page.get_by_test_id("copilot-user-message")

    async def regenerate(self):
        await self.page.get_by_test_id("copilot-regenerate-button").last.click()
