//! The chart of our speed over each peer's: a line for each job and backend, and a dot for each case.

use crate::conformance::Job;
use anyhow::{Context, Result};
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};
use tilewright::{Backend, BackendKind, Engine};

/// The cases of one job on one backend.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Line {
    /// What ours ran on.
    processor: String,
    peer: String,
    /// The peer's time over ours, by case.
    leads: BTreeMap<String, f64>,
}

/// The lines by job and backend.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart(BTreeMap<String, Line>);

impl Chart {
    /// Notes that a case took `ours` where the `peer` took `theirs`.
    pub fn add(&mut self, job: Job, engine: &Engine, case: &str, ours: f64, (peer, theirs): (&str, f64)) {
        let adapter = engine.adapter();
        let line = self.0.entry(format!("{}, {}", job.name(), adapter.backend)).or_default();
        (line.processor, line.peer) = (adapter.name.clone(), peer.into());
        line.leads.insert(case.into(), (100.0 * theirs / ours).round() / 100.0);
    }

    /// Takes in the `earlier` cases that were not timed again, unless their line moved to another processor.
    fn keep(&mut self, earlier: Self) {
        for (name, old) in earlier.0 {
            let line = self.0.entry(name).or_insert(old.clone());
            for (case, lead) in old.leads.into_iter().filter(|_| old.processor == line.processor) {
                line.leads.entry(case).or_insert(lead);
            }
        }
    }

    /// Writes the picture, and beside it as JSON the figures that the next run builds on.
    pub fn save(mut self, picture: &Path) -> Result<()> {
        let figures = picture.with_extension("json");
        if figures.exists() {
            let earlier = serde_json::from_slice(&std::fs::read(&figures)?);
            self.keep(earlier.with_context(|| figures.display().to_string())?);
        }
        std::fs::write(picture, self.draw()?)?;
        Ok(std::fs::write(figures, serde_json::to_string_pretty(&self)? + "\n")?)
    }

    fn draw(&self) -> Result<String> {
        let leads = || self.0.values().flat_map(|line| line.leads.values().copied());
        let range = leads().fold(0.5, f64::min) / 1.2..leads().fold(2.0, f64::max) * 1.2;
        let (lines, font, mut text) = (self.0.len() as f64, ("sans-serif", 15).into_font(), String::new());
        let area = SVGBackend::with_string(&mut text, (900, 70 + 36 * lines as u32)).into_drawing_area();
        area.fill(&WHITE)?;
        let marks = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0];
        let marks = Vec::from_iter(marks.into_iter().filter(|mark| range.contains(mark)));
        let mut chart = ChartBuilder::on(&area)
            .margin(10)
            .margin_left(310)
            .x_label_area_size(44)
            .build_cartesian_2d(range.log_scale().with_key_points(marks), lines..0.0)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .label_style(font.clone())
            .x_label_formatter(&|lead| format!("{lead}×"))
            .x_desc("speed over the peer; left of the black line, the peer wins")
            .draw()?;
        chart.draw_series([PathElement::new([(1.0, 0.0), (1.0, lines)], BLACK)])?;
        let label = TextStyle::from(font).pos(Pos::new(HPos::Left, VPos::Center));
        for (at, (name, line)) in self.0.iter().enumerate() {
            let kinds = [BackendKind::Cuda, BackendKind::Wgpu, BackendKind::Cpu];
            let colour = kinds.iter().position(|kind| name.ends_with(&kind.to_string())).unwrap_or(0);
            let colour = [RGBColor(0, 135, 90), RGBColor(0, 100, 190), RGBColor(200, 90, 0)][colour];
            let (level, dot) = (at as f64 + 0.5, colour.mix(0.55).filled());
            chart.draw_series(line.leads.values().map(|&lead| Circle::new((lead, level), 5, dot)))?;
            let y = chart.backend_coord(&(1.0, level)).1;
            area.draw_text(&format!("{name}, over {}", line.peer), &label.color(&colour), (10, y - 7))?;
            area.draw_text(&line.processor, &label.color(&RGBColor(110, 110, 110)), (10, y + 7))?;
        }
        area.present()?;
        drop((chart, area));
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Leads<'a> = &'a [(&'a str, f64)];

    fn chart(lines: &[(&str, &str, Leads<'_>)]) -> Chart {
        let line = |&(name, processor, leads): &(&str, &str, Leads<'_>)| {
            let leads = leads.iter().map(|&(case, lead)| (case.into(), lead)).collect();
            (name.into(), Line { processor: processor.into(), peer: "a peer".into(), leads })
        };
        Chart(lines.iter().map(line).collect())
    }

    #[test]
    fn a_run_replaces_only_what_it_timed() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let picture = folder.path().join("speed.svg");
        let both: &[_] = &[("short", 1.0), ("long", 2.0)];
        chart(&[("fft, cpu", "A", both), ("fft, cuda", "B", both), ("route, cpu", "A", both)])
            .save(&picture)?;
        chart(&[("fft, cpu", "A", &[("long", 3.0)]), ("fft, cuda", "C", &[("long", 0.3)])]).save(&picture)?;
        let kept: Chart = serde_json::from_slice(&std::fs::read(picture.with_extension("json"))?)?;
        let wanted = chart(&[
            ("fft, cpu", "A", &[("short", 1.0), ("long", 3.0)]),
            ("fft, cuda", "C", &[("long", 0.3)]),
            ("route, cpu", "A", both),
        ]);
        assert_eq!(kept, wanted);
        assert_eq!(std::fs::read_to_string(picture)?.matches("<circle").count(), 5);
        Ok(())
    }

    #[test]
    fn the_manual_shows_the_chart_of_its_figures() -> Result<()> {
        let chart: Chart = serde_json::from_str(include_str!("../../../docs/speed.json"))?;
        assert!(chart.draw()? == include_str!("../../../docs/speed.svg"));
        Ok(())
    }
}
