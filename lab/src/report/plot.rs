//! Pictures. They are narrow enough for a phone, and take their text colour from the page.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Group, Report};

pub const WIDTH: i32 = 440;
// The colours of the book's diagrams.
pub const BLUE: RGBColor = RGBColor(0x2f, 0x8f, 0xe0);
pub const ORANGE: RGBColor = RGBColor(0xee, 0x8a, 0x1a);
pub const PURPLE: RGBColor = RGBColor(0x8a, 0x63, 0xd8);
pub const GREEN: RGBColor = RGBColor(0x2e, 0x9e, 0x5b);
pub const GREY: RGBColor = RGBColor(0x8c, 0x93, 0x9d);

/// The name of the row for a reader's own server.
pub const OWN_SERVER: &str = "this server";

const ROW: i32 = 21;
const GROUP_HEADING: i32 = 46;

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    /// An SVG element. `description` is for those who cannot see it.
    pub fn paint(
        height: i32,
        description: &str,
        draw: impl FnOnce(&Canvas) -> anyhow::Result<()>,
    ) -> anyhow::Result<String> {
        let mut svg = String::new();
        draw(&Canvas(
            SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area(),
        ))?;
        let label = html_escape::encode_double_quoted_attribute(description);
        let svg = svg.replacen(
            "<svg ",
            &format!("<svg class=\"plot\" role=\"img\" aria-label=\"{label}\" "),
            1,
        );
        // On its own, and not within a page, the picture brings a background.
        let alone = "<style>svg:root { background: white; color: black }</style>\n</svg>";
        Ok(svg.replace("#000000", "currentColor").replace("</svg>", alone))
    }

    pub fn text(
        &self,
        text: &str,
        at: (i32, i32),
        align: HPos,
        style: FontStyle,
    ) -> anyhow::Result<()> {
        let font = TextStyle::from(FontDesc::new(FontFamily::SansSerif, 15.5, style));
        Ok(self.0.draw_text(text, &font.pos(Pos::new(align, VPos::Center)), at)?)
    }

    pub fn label(&self, text: &str, at: (i32, i32), align: HPos) -> anyhow::Result<()> {
        self.text(text, at, align, FontStyle::Normal)
    }

    /// At least a pixel wide, so that nothing which happened is invisible.
    pub fn bar(
        &self,
        (left, right): (i32, i32),
        middle: i32,
        height: i32,
        colour: impl Color,
    ) -> anyhow::Result<()> {
        let corners =
            [(left, middle - height / 2), (right.max(left + 1), middle + (height + 1) / 2)];
        Ok(self.0.draw(&Rectangle::new(corners, colour.filled()))?)
    }
}

/// A bar for each server's median, and a line from its lowest round to its highest.
/// Each group has its own scale, which starts at zero.
pub fn bars(groups: &[&Group]) -> anyhow::Result<String> {
    let height = |group: &Group| GROUP_HEADING + ROW * group.rows.len() as i32 + 6;
    let describe = |group: &&Group| {
        let figures = group
            .ranking()
            .into_iter()
            .map(|(row, value)| format!("{} {}", row.server, group.headline.format(value)));
        format!(
            "{}. {}: {}. ",
            group.work,
            group.headline.title(),
            figures.collect::<Vec<_>>().join(", ")
        )
    };
    let description: String = groups.iter().map(describe).collect();
    let longest_name =
        groups.iter().flat_map(|group| &group.rows).map(|row| row.server.chars().count()).max();
    let left = (longest_name.unwrap_or(0) as i32 * 7 + 14).min(WIDTH / 2);
    Canvas::paint(
        groups.iter().map(|group| height(group)).sum(),
        description.trim_end(),
        |canvas| {
            groups
                .iter()
                .try_fold(0, |top, group| {
                    draw_group(canvas, group, left, top).map(|()| top + height(group))
                })
                .map(drop)
        },
    )
}

fn draw_group(canvas: &Canvas, group: &Group, left: i32, top: i32) -> anyhow::Result<()> {
    let metric = group.headline;
    canvas.text(&group.work, (4, top + 14), HPos::Left, FontStyle::Bold)?;
    canvas.text(metric.title(), (4, top + 31), HPos::Left, FontStyle::Italic)?;
    let highest = group
        .rows
        .iter()
        .filter_map(|row| row.spread(metric))
        .map(|[.., high]| high)
        .fold(f64::MIN_POSITIVE, f64::max);
    let x = |value: f64| left + (value / highest * f64::from(WIDTH - left - 92)) as i32;
    for (index, row) in (0..).zip(&group.rows) {
        let y = top + GROUP_HEADING + ROW * index + ROW / 2;
        canvas.label(&row.server, (left - 7, y), HPos::Right)?;
        let Some([low, median, high]) = row.spread(metric) else {
            canvas.label("no request succeeded", (left, y), HPos::Left)?;
            continue;
        };
        let colour = match row.server.as_str() {
            OWN_SERVER => ORANGE,
            name if name.contains("step") => BLUE,
            _ => GREY,
        };
        canvas.bar((left, x(median)), y, 15, colour)?;
        canvas.bar((x(low), x(high)), y, 1, BLACK)?;
        let marks = [(row.is_client_limited(), " †"), (!row.errors.is_empty(), ", errors")];
        let marks: String =
            marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| *mark).collect();
        canvas.label(&(metric.format(median) + &marks), (x(high) + 6, y), HPos::Left)?;
    }
    Ok(())
}

impl Report {
    pub fn plot(&self) -> anyhow::Result<String> {
        bars(&self.groups.iter().collect::<Vec<_>>())
    }
}
