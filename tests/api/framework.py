"""A small analysis framework in coffea's style, which uses only Serrate's public names."""

import abc
from dataclasses import dataclass

import serrate as sr


@sr.register_behavior("FrameworkJet")
class Jet:
    @property
    def is_central(self):
        return abs(self.eta) < 2.4


def as_events(rows):
    """Return flat ``Jet_pt`` columns and the like as collections with behaviour."""
    jets = {
        name.removeprefix("Jet_"): rows[name] for name in rows.fields if name.startswith("Jet_")
    }
    return sr.with_field(rows, sr.zip(jets, with_name="FrameworkJet"), "Jet")


class Processor(abc.ABC):
    @abc.abstractmethod
    def process(self, events):
        """Return a dict of lazy arrays and histograms."""


@dataclass
class Preview:
    columns: set
    types: dict


def preview(processor, row_type):
    """Return what a processor would read and give, without opening a file."""
    outputs = processor.process(as_events(sr.typetracer(row_type)))
    types = {name: str(x.type) for name, x in outputs.items() if isinstance(x, sr.Array)}
    return Preview(sr.necessary_columns(outputs), types)


def run(processor, fileset, **options):
    """Return each dataset's outputs, from one computation, and the rows that each backend ran."""
    lazy = {
        dataset: processor.process(as_events(sr.from_parquet(files)))
        for dataset, files in fileset.items()
    }
    (results,), report = sr.compute(lazy, report=True, **options)
    rows = {}
    for partition in report.partitions:
        rows[partition.backend] = rows.get(partition.backend, 0) + partition.rows
    return results, rows


def cache(array):
    """Return an eager array as text and bytes, for a store that holds nothing else."""
    form, length, buffers = sr.to_buffers(array, backend="numpy")
    return form.to_json(), length, {name: buffer.tobytes() for name, buffer in buffers.items()}


def restore(cached):
    return sr.from_buffers(*cached)


class JetSpectrum(Processor):
    def process(self, events):
        jets = events.Jet[events.Jet.is_central]
        return {
            "pt": sr.hist.Hist.new.Reg(10, 0, 100).Int64().fill(sr.flatten(jets.pt)),
            "leading": sr.max(jets.pt, axis=1),
        }
