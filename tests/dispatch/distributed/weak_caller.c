/* Calls ScaLAPACK if it seems to be there. */
extern void pdgemm_(void) __attribute__((weak));

int main(void)
{
    if (pdgemm_)
        pdgemm_();
}
