use super::require;
use crate::Result;
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::Bits;

/// The most that capacity times the bits of an item may be. The table is then 12 MB.
const MOST_PRODUCT_BITS: f64 = 65_536.0;

/// The filter with a zone free of false positives: exact answers for a few numbers of a known range.
///
/// The table has a segment for each of the first primes, and an item sets the bit of its remainder
/// in each. The primes' product exceeds universe^capacity, so it cannot divide the product of a
/// stranger's differences from the members: some segment tells it from them all. Past the capacity
/// it goes on as a Bloom filter. It uses no hash and needs no seed. (Kiss, Hosszu, Tapolcai, Rónyai
/// and Rottenstreich.)
///
/// ```
/// use tamis::filter::variants::Zone;
///
/// let mut ports = Zone::new(65_536, 3)?;
/// [22, 80, 443].into_iter().try_for_each(|port| ports.insert(port))?;
/// assert!(ports.is_exact());
/// assert!((0..65_536).filter(|&port| ports.contains(port)).eq([22, 80, 443]));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Zone {
    universe: u64,
    capacity: u64,
    /// Inserts that set a new bit, which within the zone are the distinct items.
    len: u64,
    primes: Vec<u64>,
    bits: Bits,
}

crate::brief_debug!(Zone: universe, capacity, len);

impl Zone {
    /// An empty filter that is exact for up to `capacity` of the numbers below `universe`.
    pub fn new(universe: u64, capacity: u64) -> Result<Self> {
        let primes = primes_for(universe, capacity)?;
        Ok(Self { universe, capacity, len: 0, bits: Bits::new(primes.iter().sum())?, primes })
    }

    /// Adds `item`, which must be below the universe.
    pub fn insert(&mut self, item: u64) -> Result<()> {
        require(item < self.universe, "an item must be below the filter's universe")?;
        self.len = self.len.saturating_add(self.bits.set_all(cells(&self.primes, item)).into());
        Ok(())
    }

    /// Whether `item` is present or, outside the zone, may be.
    pub fn contains(&self, item: u64) -> bool {
        item < self.universe && self.bits.has_all(cells(&self.primes, item))
    }

    /// Whether the filter is still within its zone, and so has no false positive.
    pub fn is_exact(&self) -> bool {
        self.len <= self.capacity
    }

    /// The memory that the filter's tables take.
    pub fn size_in_bytes(&self) -> usize {
        self.bits.size_in_bytes()
    }
}

fn cells(primes: &[u64], item: u64) -> impl Iterator<Item = usize> {
    primes
        .iter()
        .scan(0, move |start, prime| Some((std::mem::replace(start, *start + prime) + item % prime) as usize))
}

fn primes_for(universe: u64, capacity: u64) -> Result<Vec<u64>> {
    let needed = capacity as f64 * (universe as f64).log2();
    require(
        universe > 0 && capacity > 0 && needed <= MOST_PRODUCT_BITS,
        "the universe and capacity are at least 1, and capacity times log2(universe) at most 65,536",
    )?;
    let (mut primes, mut product_bits, mut candidate) = (Vec::new(), 0.0, 1);
    // The margin covers the rounding of the logarithms.
    while product_bits < needed + 1e-6 {
        candidate += 1;
        if primes.iter().take_while(|&prime| prime * prime <= candidate).all(|prime| candidate % prime != 0) {
            primes.push(candidate);
            product_bits += (candidate as f64).log2();
        }
    }
    Ok(primes)
}

impl Stored for Zone {
    const KIND: &'static str = "zone";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.u64(self.universe);
        writer.u64(self.capacity);
        writer.u64(self.len);
        self.bits.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (universe, capacity, len, bits) =
            (reader.u64()?, reader.u64()?, reader.u64()?, Bits::read(reader)?);
        let primes = primes_for(universe, capacity).unwrap_or_default();
        reader.check(primes.iter().sum::<u64>() == bits.len() as u64, "the table does not match its zone")?;
        Ok(Self { universe, capacity, len, primes, bits })
    }
}
