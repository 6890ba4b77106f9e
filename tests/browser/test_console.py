from playwright.sync_api import expect

from notifications.models import MessageTemplate


def test_an_operator_finds_out_why_a_message_was_not_sent_and_replays_it(admin_page, api, owner, sweep, mailbox):
    page = admin_page
    mailbox.reply("552 5.2.2 The mailbox is full")
    api.post("/notifications", {"user_id": owner.id, "channel": "email", "content": "Rent is due"}, expect=201)
    sweep()
    page.get_by_label("Email, phone, external id or message id").fill("owner@example.com")
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_text("The mailbox is full")).to_be_visible()
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_text("Replayed by Admin.")).to_be_visible()
    sweep()
    page.reload()
    expect(page.get_by_text("Accepted by smtp.")).to_be_visible()
    mailbox.wait_for(1)


def test_an_operator_edits_a_template_and_sees_it_as_they_type(admin_page):
    page = admin_page
    page.locator("#nav-sidebar").get_by_role("link", name="Templates").click()
    page.get_by_role("link", name="lease_expired").click()
    preview, email = page.locator("#preview"), page.frame_locator("iframe")
    expect(preview).to_contain_text("The lease of Flat 3 has expired")
    page.fill("#id_content", "Keys back, {{ holdr }}.")
    expect(preview).to_contain_text("needs `holdr`")
    page.fill("#id_content", "Keys back, {{ holder }}.")
    page.get_by_label("Sample variables").fill('{"holder": "Kim"}')
    expect(preview).to_contain_text("Keys back, Kim.")
    expect(email.locator("body")).to_contain_text("Keys back, Kim.")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert MessageTemplate.objects.get(name="lease_expired").content == "Keys back, {{ holder }}."
