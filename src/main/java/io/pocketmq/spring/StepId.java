package io.pocketmq.spring;

/**
 * Names one send or cancellation of a database transaction. It is both the key of the step's row and the id of its prepared messages.
 *
 * @param transaction a random name for the database transaction
 * @param number the step's place in it
 * @param cancels whether its one message is never published, and only names the topic and the key to cancel
 */
record StepId(String transaction, int number, boolean cancels) {
    /** The group of the prepared messages, in an embedded store. */
    static final String GROUP = "pocketmq-spring";

    static StepId parse(String text) {
        String[] parts = text.split("/", -1);
        return new StepId(parts[0], Integer.parseInt(parts[1]), parts[2].equals("cancel"));
    }

    /** A store keeps this across releases, so it must not change. */
    String text() {
        return transaction + "/" + number + "/" + (cancels ? "cancel" : "send");
    }
}
