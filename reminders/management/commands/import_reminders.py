from core.imports.command import ImportCommand


class Command(ImportCommand):
    help = "Create and update reminders from a spreadsheet."
    importer = "reminders"
