//! A figure as the bytes of a file.

use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};

use super::Figure;
use super::canvas::Canvas;
use crate::{Error, Result};

/// Units of an SVG in one pixel.
const VECTOR_ZOOM: u32 = 10;

/// The most pixels that are drawn before they are averaged into a PNG.
const BITMAP_PIXELS: u32 = 40_000_000;

/// The dots of a PNG in one pixel, and how many samples a side are averaged into a dot: the finest that fits.
const RESOLUTIONS: [(u32, u32); 4] = [(3, 2), (2, 2), (1, 3), (1, 1)];

fn undrawable(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot draw the figure: {cause}"))
}

impl Figure {
    /// An SVG document. Its text stays text, so that it can be searched and edited.
    pub fn svg(&self) -> Result<String> {
        self.check()?;
        let [width, height] = self.size().map(|size| size as u32);
        let (mut document, size) = (String::new(), (width * VECTOR_ZOOM, height * VECTOR_ZOOM));
        let area = SVGBackend::with_string(&mut document, size).into_drawing_area();
        self.draw(&Canvas { area, zoom: VECTOR_ZOOM.into(), raster: false }).map_err(undrawable)?;
        let zoomed = format!(r#"width="{}" height="{}""#, size.0, size.1);
        Ok(document.replacen(&zoomed, &format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#), 1))
    }

    /// A PNG image, at 288 dots to the inch unless the figure is very large.
    pub fn png(&self) -> Result<Vec<u8>> {
        self.check()?;
        let [width, height] = self.size().map(|size| size as u32);
        let fits = |&(dots, samples): &(u32, u32)| width * height <= BITMAP_PIXELS / (dots * samples).pow(2);
        let (dots, samples) = RESOLUTIONS.into_iter().find(fits).unwrap_or((1, 1));
        let size = (width * dots * samples, height * dots * samples);
        let mut bitmap = vec![0; 3 * size.0 as usize * size.1 as usize];
        let area = BitMapBackend::with_buffer(&mut bitmap, size).into_drawing_area();
        self.draw(&Canvas { area, zoom: (dots * samples).into(), raster: true }).map_err(undrawable)?;

        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width * dots, height * dots);
        encoder.set_color(png::ColorType::Rgb);
        let per_metre = (f64::from(96 * dots) / 0.0254).round() as u32;
        encoder.set_pixel_dims(Some(png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit: png::Unit::Meter }));
        let mut writer = encoder.write_header().map_err(undrawable)?;
        writer.write_image_data(&average(&bitmap, size.0 as usize, samples as usize)).map_err(undrawable)?;
        writer.finish().map_err(undrawable)?;
        Ok(bytes)
    }
}

/// The mean of each square of `side` × `side` samples. Plotters does not smooth the edges of wide lines.
fn average(bitmap: &[u8], width: usize, side: usize) -> Vec<u8> {
    let mut image = Vec::with_capacity(bitmap.len() / (side * side));
    for rows in bitmap.chunks(3 * width * side) {
        let mut sums = vec![0u16; 3 * width];
        for row in rows.chunks(3 * width) {
            sums.iter_mut().zip(row).for_each(|(sum, &sample)| *sum += u16::from(sample));
        }
        for square in sums.chunks(3 * side) {
            image.extend(
                [0, 1, 2]
                    .map(|channel| (square[channel..].iter().step_by(3).sum::<u16>() / (side * side) as u16) as u8),
            );
        }
    }
    image
}
