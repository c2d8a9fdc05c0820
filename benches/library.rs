//! Times the library.
mod plants;
fn main() {
    for steps in [2000, 50000] {
        for t in plants::timings(steps) {
            println!("{} {:.1} {:.1} {:.2}", t.plant, t.recorded, t.native, t.recorded / t.native);
        }
    }
}
