from core.imports.command import ImportCommand


class Command(ImportCommand):
    help = "Create and update users from a spreadsheet."
    importer = "users"
