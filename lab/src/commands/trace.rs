//! `cargo lab trace`.

use std::fs;

use stepwise_workspace::{as_typed, scratch};

use crate::bench::Catalogue;
use crate::timeline::{self, Timeline};

pub fn run(steps: &[String], path: Option<&str>) -> anyhow::Result<()> {
    let mut catalogue = Catalogue::new(false);
    let capture = |step: &String| Timeline::capture(step, &catalogue.program(step)?, path);
    let timelines: Vec<Timeline> = steps.iter().map(capture).collect::<Result<_, _>>()?;
    timelines.iter().for_each(|timeline| println!("{}", timeline.summary()));
    let folder = scratch("lab")?;
    let (svg, json) = (folder.join("trace.svg"), folder.join("trace.json"));
    fs::write(&svg, timeline::draw(&timelines)?)?;
    fs::write(&json, timeline::chrome_json(&timelines).to_string())?;
    println!("Open {} in a browser, or {} in Perfetto.", as_typed(&svg), as_typed(&json));
    Ok(())
}
