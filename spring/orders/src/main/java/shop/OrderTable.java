package shop;

import java.util.Optional;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;
import shop.Order.Status;

/** The table of orders. */
@Component
class OrderTable {
    private final JdbcClient database;

    OrderTable(JdbcClient database) {
        this.database = database;
    }

    void save(Order order) {
        database.sql("INSERT INTO orders VALUES (?, ?, ?)")
                .params(order.id(), order.item(), order.status().name())
                .update();
    }

    Optional<Order> find(String id) {
        return database.sql("SELECT * FROM orders WHERE id = ?")
                .param(id)
                .query(Order.class)
                .optional();
    }

    /** Returns false if the order has another status, as when a message comes a second time. */
    boolean move(String id, Status from, Status to) {
        return database.sql("UPDATE orders SET status = ? WHERE id = ? AND status = ?")
                        .params(to.name(), id, from.name())
                        .update()
                == 1;
    }
}
