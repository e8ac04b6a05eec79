//! One small file in each language, with its exact outline.

use super::{outline, unfold};
use crate::harness::Sandbox;

/// `name` must unfold to the lines from `first` to `last`.
#[track_caller]
fn check(path: &str, source: &str, expected: &str, (name, first, last): (&str, usize, usize)) {
    let sandbox = Sandbox::new();
    sandbox.write(path, source);
    let mut mcp = sandbox.mcp();
    let body = |answer: String| answer.split_once('\n').unwrap().1.to_owned();
    assert_eq!(body(outline(&mut mcp, path)), expected);
    let lines: Vec<_> = source.lines().collect();
    assert_eq!(body(unfold(&mut mcp, path, name).unwrap()), lines[first - 1..last].join("\n"));
}

#[test]
fn rust() {
    let source = "\
//! Carts.
const MOST: u32 = 9; // Items.
pub struct Cart<T> { items: Vec<T> }
impl<T> Cart<T> {
    /// The sum.
    #[inline]
    pub fn total(
        &self, // Borrowed.
    ) -> u32 { const LOCAL: u32 = 1; LOCAL }
}
trait Priced { fn price(&self) -> u32; }
macro_rules! cart { () => {} }";
    let expected = "\
2 const MOST: u32
3 pub struct Cart<T>
4-10 impl<T> Cart<T>
  5-9 pub fn total(&self) -> u32
11 trait Priced
  11 fn price(&self) -> u32
12 macro_rules! cart";
    check("a.rs", source, expected, ("Cart::total", 5, 9));
}

#[test]
fn python() {
    let source = "\
MOST: int = 9
class Cart(Base):
    # The sum.
    @cached(1)
    async def total(self) -> int:
        '''In cents.'''
        local = 1
        def inner(): pass";
    let expected = "\
1 MOST: int
2-8 class Cart(Base)
  3-8 async def total(self) -> int
    8 def inner()";
    check("a.py", source, expected, ("Cart.total", 3, 8));
}

#[test]
fn javascript() {
    let source = "\
/** The sum. */
export const total = async (items) => {
  const local = items.map((item) => item.price);
};
class Cart { #add(item) {} clear = () => {} }
Cart.prototype.pay = function (card) {};
const routes = { list() {}, show: (id) => id };
export default function () {}";
    let expected = "\
1-4 export const total = async (items) =>
5 class Cart
  5 #add(item)
  5 clear = () =>
6 Cart.prototype.pay = function (card)
7 const routes
  7 list()
  7 show: (id) =>
8 export default function ()";
    check("a.js", source, expected, ("total", 1, 4));
}

#[test]
fn typescript() {
    let source = "\
export interface Priced { price(): number }
type Id = string | number;
enum Size { Small }
namespace Shop { export function open(): void {} }
@Injectable()
export class Cart<T> {
  /** The sum. */
  @Cached()
  total(tax: number): number { return <number>tax; }
}";
    let expected = "\
1 export interface Priced
  1 price(): number
2 type Id = string | number
3 enum Size
4 namespace Shop
  4 export function open(): void
5-10 export class Cart<T>
  7-9 total(tax: number): number";
    check("a.ts", source, expected, ("Cart.total", 7, 9));
}

#[test]
fn tsx() {
    let source = "\
type Props = { id: string };
export const Row = memo(({ id }: Props) => {
  const open = () => go(id);
  return <li onClick={open}>{id}</li>;
});";
    let expected = "\
1 type Props
2-5 export const Row = memo(({ id }: Props) =>
  3 const open = () =>";
    check("a.tsx", source, expected, ("Row", 2, 5));
}

#[test]
fn go() {
    let source = "\
package shop
const (
\tMost = 9
)
// Cart holds items.
type Cart[T any] struct { items []T }
type Priced interface { Price() int }
// Total is the sum.
func (c *Cart[T]) Total() int { var local = 1; return local }
";
    let expected = "\
3 Most
5-6 type Cart[T any] struct
7 type Priced interface
  7 Price() int
8-9 func (c *Cart[T]) Total() int";
    check("a.go", source, expected, ("Cart.Total", 8, 9));
}

#[test]
fn java() {
    let source = "\
public class Cart implements Priced {
  static final int MOST = 9;
  /** The sum. */
  @Override
  public int total() throws Empty { return 1; }
  record Line(int count) {}
}";
    let expected = "\
1-7 public class Cart implements Priced
  2 static final int MOST
  3-5 public int total() throws Empty
  6 record Line(int count)";
    check("Cart.java", source, expected, ("Cart#total", 3, 5));
}

#[test]
fn c() {
    let source = "\
#define MOST 9
typedef struct cart { int count; } cart;
typedef struct { int cents; } price;
int (*hook)(void);
void clear(cart *c);
/* The first. */
static price *
first(cart *c) { int local; return 0; }
";
    let expected = "\
1 #define MOST
2 typedef struct cart
3 typedef struct … price
4 int (*hook)(void)
5 void clear(cart *c)
6-8 static price * first(cart *c)";
    check("a.c", source, expected, ("first", 6, 8));
}

#[test]
fn cpp() {
    let source = "\
namespace shop {
template <class T> class Cart : Base {
  Cart() : count(0) {}
  bool operator<(const Cart &other) const;
};
// The sum.
template <class T>
const T &Cart<T>::total() const { return sum; }
}";
    let expected = "\
1-9 namespace shop
  2-5 template <class T> class Cart : Base
    3 Cart()
    4 bool operator<(const Cart &other) const
  6-8 template <class T> const T &Cart<T>::total() const";
    check("a.cpp", source, expected, ("shop::Cart::total", 6, 8));
}

#[test]
fn ruby() {
    let source = "\
module Shop
  MOST = 9
  class Cart < Base
    # The sum.
    def total(tax = 0)
      tax
    end
    def self.empty?; end
    private def <<(item); end
  end
end";
    let expected = "\
1-11 module Shop
  2 MOST
  3-10 class Cart < Base
    4-7 def total(tax = 0)
    8 def self.empty?
    9 def <<(item)";
    check("a.rb", source, expected, ("Shop::Cart#total", 4, 7));
}
