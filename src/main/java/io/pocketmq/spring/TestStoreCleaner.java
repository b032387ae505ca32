package io.pocketmq.spring;

import java.util.Optional;
import org.springframework.core.Ordered;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.TestExecutionListener;

/** Empties the store before each test that has {@link AutoConfigureTestMQ}, and before that test's own set-up. */
final class TestStoreCleaner implements TestExecutionListener, Ordered {
    @Override
    public void beforeTestMethod(TestContext test) {
        store(test).ifPresent(TestStore::empty);
    }

    @Override
    public void afterTestMethod(TestContext test) {
        if (test.hasApplicationContext()
                && store(test).filter(store -> !store.isCurrent()).isPresent()) {
            test.markApplicationContextDirty(DirtiesContext.HierarchyMode.CURRENT_LEVEL);
        }
    }

    private static Optional<TestStore> store(TestContext test) {
        return TestContextAnnotationUtils.hasAnnotation(test.getTestClass(), AutoConfigureTestMQ.class)
                ? Optional.of(test.getApplicationContext().getBean(TestStore.class))
                : Optional.empty();
    }

    /** After dependencies are injected, and before a test's transaction begins or its SQL scripts run. */
    @Override
    public int getOrder() {
        return 3500;
    }
}
