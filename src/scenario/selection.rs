//! Which combinations of the axes are a scenario's points.

use std::collections::BTreeSet;

use super::format::{Document, Formula, MAX_POINTS, Sweep};
use super::hypercube::{Indices, Product};
use super::point::Point;
use super::{Scenario, execute};
use crate::diagnostic::Diagnostic;

/// The points, in the sweep's order.
pub enum Selection {
    /// By their numbers in the product.
    Combinations(Vec<u32>),
    /// Of a product that may be too large to number.
    Sample(Vec<Indices>),
}

impl Selection {
    /// Also gives a warning if a sample is smaller than was asked.
    pub fn new(scenario: &Scenario) -> Result<(Self, Option<Diagnostic>), Diagnostic> {
        let Document { sweep, study, .. } = &scenario.document;
        let (selection, warning) = match &study.sample {
            Some(size) => sample(scenario, size)?,
            None => {
                let all = 0..sweep.size()? as u32;
                let is_point = |&combination: &u32| {
                    study.filter.is_none()
                        || is_kept(scenario, &sweep.indices(combination as usize))
                };
                (Self::Combinations(all.filter(is_point).collect()), None)
            }
        };
        match &study.filter {
            Some(filter) if selection.len() == 0 => {
                Err(warning.unwrap_or_else(|| filter.place.error("`where` leaves no point")))
            }
            _ => Ok((selection, warning)),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Combinations(combinations) => combinations.len(),
            Self::Sample(points) => points.len(),
        }
    }

    pub fn indices(&self, number: usize, sweep: &Sweep) -> Indices {
        match self {
            Self::Combinations(combinations) => sweep.indices(combinations[number] as usize),
            Self::Sample(points) => points[number].clone(),
        }
    }

    pub fn number_of(&self, indices: &[usize], sweep: &Sweep) -> Option<usize> {
        match self {
            Self::Combinations(all) => all.binary_search(&(sweep.combination(indices) as u32)).ok(),
            Self::Sample(points) => points.binary_search_by(|point| point[..].cmp(indices)).ok(),
        }
    }
}

/// A point at which `where` has no value stays, and is `invalid`.
fn is_kept(scenario: &Scenario, indices: &[usize]) -> bool {
    scenario.document.study.filter.as_ref().is_none_or(|filter| {
        execute::holds(filter, &Point::new(scenario, indices.to_vec())).unwrap_or(true)
    })
}

/// Draws designs, each of which is a group of points: one for every value of the axes that the
/// summary takes a mean over, and for every move of `sensitivity`.
fn sample(
    scenario: &Scenario,
    size: &Formula,
) -> Result<(Selection, Option<Diagnostic>), Diagnostic> {
    let Document { sweep, study, .. } = &scenario.document;
    if let Some(axis) = sweep.axes.iter().find(|axis| axis.len() > MAX_POINTS) {
        let message = format!("an axis has more than the limit of {MAX_POINTS} values");
        return Err(axis.name.place.error(message).help("take a longer `step`"));
    }
    let first = Point::new(scenario, vec![0; sweep.axes.len()]);
    let count = size.count(&first)?;
    if !(1..=MAX_POINTS as u64).contains(&count) {
        return Err(size.place.error(format!("a sample has 1 to {MAX_POINTS} points")));
    }
    let is_whole = |axis| {
        let mut means = study.summary.iter().filter(|(_, how)| how.needs_every_value());
        study.moved == Some(axis) || means.any(|(own, _)| *own == axis)
    };
    let lengths = |whole: bool| -> Vec<usize> {
        let axes = sweep.axes.iter().enumerate();
        axes.map(|(at, axis)| if is_whole(at) == whole { axis.len() } else { 1 }).collect()
    };
    let group = Product { lengths: &lengths(true), most_tries: 0 };
    if group.size() > count as usize {
        let error = size.place.error(format!("one design takes {} points", group.size()));
        return Err(error.help("it runs on all that the summary takes a mean over; raise `sample`"));
    }
    let points_of = |design: &[usize]| -> Vec<Indices> {
        let joined = |at| group.point(at).iter().zip(design).map(|(a, b)| a + b).collect();
        (0..group.size()).map(joined).filter(|point: &Indices| is_kept(scenario, point)).collect()
    };
    let designs = Product { lengths: &lengths(false), most_tries: MAX_POINTS / group.size() };
    let wanted = (count as usize).div_ceil(group.size());
    let drawn = designs.draw(wanted, first.seed()?, |design| !points_of(design).is_empty());
    let mut points: BTreeSet<Indices> = drawn.iter().flat_map(|own| points_of(own)).collect();
    let is_short = drawn.len() < wanted && designs.size() > designs.most_tries;
    let warning = study.filter.as_ref().filter(|_| is_short).map(|filter| {
        let message = format!("`where` kept only {} of {MAX_POINTS} points tried", points.len());
        filter.place.error(message).help("narrow the axes to where it holds")
    });
    add_baselines(scenario, &mut points).map_err(|error| size.place.locate(error))?;
    Ok((Selection::Sample(points.into_iter().collect()), warning))
}

/// Adds the baselines of the points, and theirs in turn.
fn add_baselines(scenario: &Scenario, points: &mut BTreeSet<Indices>) -> Result<(), Diagnostic> {
    let Document { sweep, study, .. } = &scenario.document;
    let baselines: BTreeSet<_> = study.baseline_indices(sweep).into_iter().flatten().collect();
    let mut waiting: Vec<Indices> = points.iter().cloned().collect();
    while let Some(point) = waiting.pop() {
        for baseline in &baselines {
            let mut other = point.clone();
            baseline.iter().for_each(|&(axis, index)| other[axis] = index);
            if !points.contains(&other) && is_kept(scenario, &other) {
                points.insert(other.clone());
                waiting.push(other);
            }
        }
        if points.len() > MAX_POINTS {
            let message =
                format!("with its baselines, this is beyond the limit of {MAX_POINTS} points");
            return Err(Diagnostic::new(message).help("take a smaller sample"));
        }
    }
    Ok(())
}
