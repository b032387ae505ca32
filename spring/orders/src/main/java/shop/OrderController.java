package shop;

import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class OrderController {
    private final Checkout service;
    private final OrderTable orders;

    OrderController(Checkout service, OrderTable orders) {
        this.service = service;
        this.orders = orders;
    }

    /** Answers with the order's id. */
    @PostMapping("/orders")
    String place(@RequestParam String item) {
        return service.place(item).id();
    }

    @PostMapping("/orders/{id}/payment")
    ResponseEntity<Void> pay(@PathVariable String id) {
        return ResponseEntity.status(service.pay(id) ? HttpStatus.NO_CONTENT : HttpStatus.CONFLICT)
                .build();
    }

    @GetMapping("/orders/{id}")
    ResponseEntity<Order> find(@PathVariable String id) {
        return ResponseEntity.of(orders.find(id));
    }
}
