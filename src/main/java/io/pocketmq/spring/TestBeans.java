package io.pocketmq.spring;

import io.pocketmq.TestMQ;

/** The names of the beans that mark a test's context. They are here so that nothing but a test loads {@code spring-test}. */
final class TestBeans {
    /** Every context that Spring's test framework has made has it. */
    static final String TEST_CONTEXT = "io.pocketmq.spring.testContext";

    /** The {@link TestMQ} of a test with {@link AutoConfigureTestMQ}. */
    static final String TEST_MQ = "io.pocketmq.spring.testMQ";

    /** The {@link TestStore} that empties it. */
    static final String TEST_STORE = "io.pocketmq.spring.testStore";

    private TestBeans() {}
}
