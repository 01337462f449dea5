fn first() {
    cl3::create(); // FIRST
}

fn second() {
    cl3::create(); // SECOND
}

fn main() {
    first();
    second();
}
