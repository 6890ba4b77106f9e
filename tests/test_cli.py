from config.cli import main


def test_with_no_arguments_it_lists_its_own_commands(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["duebell"])
    monkeypatch.setattr("django.setup", lambda: None)  # It is set up already, on the tests' settings.
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    main()
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert {"serve", "migrate", "import_leases"} <= set(listed)
    assert "flush" not in listed
