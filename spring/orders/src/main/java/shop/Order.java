package shop;

record Order(String id, String item, Status status) {
    enum Status {
        PLACED,
        PAID,
        SHIPPED,
        EXPIRED
    }
}
