/* Symbols as real compilers made them, and the names that they get. */
#include "tracer/native/unwinder/symbol_names.h"

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/array.h"

static const struct {
    const char *symbol, *library, *name;
} cases[] = {
    {"dgemm_", "", "dgemm_"},
    {"solve.constprop.0.cold", "", "solve"},
    {"fopen@@GLIBC_2.2.5", "", "fopen"},
    {"__solver_MOD_step", "", "solver::step"},

    {"_ZN7physics4GridIdE5relaxEi", "", "physics::Grid<double>::relax"},
    {"_ZN7physics4GridIdE5relaxEi.isra.0", "", "physics::Grid<double>::relax"},
    {"_ZNSt6vectorIiSaIiEE9push_backERKi", "", "std::vector<…>::push_back"},
    {"_ZN12_GLOBAL__N_14workEv", "", "(anonymous namespace)::work"},
    {"_ZN1alsERKS_i", "", "a::operator<<"},
    {"_ZNK1aclEv", "", "a::operator()"},
    {"_ZN1a4nameB5cxx11Ev", "", "a::name"},
    {"_ZN2at6native3addI???", "", "at::native::add<…>"},

    {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "", "core::ptr::drop_in_place"},
    {"_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$"
     "4drop17h0123456789abcdefE",
     "", "alloc::vec::Vec::drop"},
    {"_RNvNtNtCsegcheX1OSFV_13polars_python7catalog5unity26namespace_info_to_pyobject", "",
     "polars_python::catalog::unity::namespace_info_to_pyobject"},
    {"_RNvXs_NtNtCskUNRMh4WzWV_12polars_arrow5array9primitiveINtB4_14PrimitiveArraylENtB6_"
     "5Array14split_at_boxedCshcFri5dlqsL_10polars_row",
     "", "polars_arrow::array::primitive::PrimitiveArray::split_at_boxed"},
    {"_RNCINvNtNtNtCskE6qawGAHcQ_10polars_ops6series3ops5is_in18is_in_cat_and_"
     "enumNtNtCs6aGTdHylTKP_11polars_core9datatypes16Categorical8TypeEs0_0Ba_",
     "", "polars_ops::series::ops::is_in::is_in_cat_and_enum::{closure}"},

    {"__pyx_pf_5numpy_6random_6mtrand_11RandomState_20rand", "/x/mtrand.abi3.so",
     "RandomState.rand"},
    {"__pyx_pw_3pkg_4calc_5calc_sum", "/x/calc.so", "calc_sum"},
    {"__pyx_pf_3pkg_3mod_4calc_sum", "/x/mod.so", "calc_sum"},
    {"__pyx_pf_3mod_5Model___init__", "/x/mod.so", "Model.__init__"},
    {"__pyx_f_3mod_5model_step", "/x/mod.so", "model.step"},
    {"__pyx_fuse_0_1__pyx_f_3mod_total", "/x/mod.so", "total"},
    {"_ZL19__pyx_f_3mod_helperi", "/x/mod.so", "helper"},

    {"_ZN8__main__5rootsB2v1B38c8tJTIeFIjxB2IKSgI4CrvQClQZ6FczSBAA_3dEx", NBP_NUMBA_LIBRARY,
     "roots"},
    {"_ZN7cpython8__main__5rootsB2v1Ex", NBP_NUMBA_LIBRARY, "roots (wrapper)"},
    {"_ZN3lib4make12_3clocals_3e4implB2v3Ex", NBP_NUMBA_LIBRARY, "lib.make.<locals>.impl"},
    {"NRT_decref", NBP_NUMBA_LIBRARY, "NRT_decref"},
};

static void each_gets_its_name(void **state) {
    (void)state;
    for (size_t at = 0; at < NBP_COUNT(cases); at++) {
        nbp_text name = {0};
        nbp_symbol_name(&name, cases[at].symbol, cases[at].library);
        assert_string_equal(nbp_text_string(&name), cases[at].name);
        nbp_text_free(&name);
    }
}

static void one_that_is_cut_short_anywhere_is_read_safely(void **state) {
    (void)state;
    for (size_t at = 0; at < NBP_COUNT(cases); at++) {
        char *symbol = test_malloc(strlen(cases[at].symbol) + 1);
        for (size_t length = 1; length < strlen(cases[at].symbol); length++) {
            memcpy(symbol, cases[at].symbol, length);
            symbol[length] = '\0';
            nbp_text name = {0};
            nbp_symbol_name(&name, symbol, cases[at].library);
            assert_true(*nbp_text_string(&name));
            nbp_text_free(&name);
        }
        test_free(symbol);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gets_its_name),
        cmocka_unit_test(one_that_is_cut_short_anywhere_is_read_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
