//! A launch's grid, clusters and blocks, and how they are numbered.

/// The shape of a launch that has been checked against the GPU's limits.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The blocks of a cluster, which divide the grid's.
    pub cluster: [u32; 3],
    pub is_explicit_cluster: bool,
    pub dynamic_shared_bytes: u32,
}

impl Geometry {
    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|&n| u64::from(n)).product()
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn blocks_per_cluster(&self) -> u32 {
        self.cluster.iter().product()
    }

    pub fn clusters(&self) -> u64 {
        self.blocks() / u64::from(self.blocks_per_cluster())
    }

    fn grid_of_clusters(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid[axis] / self.cluster[axis])
    }

    /// The number in the grid of a cluster's block.
    pub fn block_of(&self, cluster: u64, rank: u32) -> u64 {
        if self.cluster == [1; 3] {
            return cluster;
        }
        let corner = coordinates(cluster, self.grid_of_clusters());
        let within = coordinates(rank.into(), self.cluster);
        let place = std::array::from_fn(|axis| corner[axis] * self.cluster[axis] + within[axis]);
        number_of(place, self.grid)
    }

    /// The cluster of the block with this number, and its rank there.
    pub fn cluster_of(&self, block: u64) -> (u64, u32) {
        if self.cluster == [1; 3] {
            return (block, 0);
        }
        let place = coordinates(block, self.grid);
        let corner = std::array::from_fn(|axis| place[axis] / self.cluster[axis]);
        let within = std::array::from_fn(|axis| place[axis] % self.cluster[axis]);
        (number_of(corner, self.grid_of_clusters()), number_of(within, self.cluster) as u32)
    }
}

/// The coordinates of element `number` of `extent`, x fastest.
pub(super) fn coordinates(number: u64, extent: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extent.map(u64::from);
    [number % x, number / x % y, number / x / y].map(|n| n as u32)
}

/// The number of the element of `extent` at `place`, x fastest.
fn number_of(place: [u32; 3], extent: [u32; 3]) -> u64 {
    let ([x, y, z], [width, height, _]) = (place.map(u64::from), extent.map(u64::from));
    x + width * (y + height * z)
}
