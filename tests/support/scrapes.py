from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    """A page of /metrics. Calling it adds up the samples of one name that have the given labels."""

    def __init__(self, text):
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def __call__(self, name, **labels):
        return sum(each.value for each in self.samples if each.name == name and labels.items() <= each.labels.items())

    def counters(self):
        return {
            (sample.name, *sorted(sample.labels.items())): sample.value
            for family in self.families
            if family.type != "gauge"
            for sample in family.samples
        }
